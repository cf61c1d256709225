//! The real binary in a pseudo-terminal, as a user's terminal would see it.

use std::{
    env, fs,
    io::{Read, Write},
    process::Command,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use lakebook::tui::TerminalGuard;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
const SIZE: PtySize = PtySize { rows: 30, cols: 120, pixel_width: 0, pixel_height: 0 };
const PANIC_VARIABLE: &str = "LAKEBOOK_TEST_PANIC";

const ESCAPE: &str = "\x1b[27u";
const CTRL_C: &str = "\x03";
const CTRL_Q: &str = "\x11";
const CTRL_R: &str = "\x12";
const CTRL_S: &str = "\x13";

struct Session {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    terminal: vt100::Parser,
    received: Vec<u8>,
    modes_before: String,
}

impl Session {
    fn of_workbench(folder: &tempfile::TempDir) -> Self {
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_lakebook"));
        command.arg(folder.path());
        let mut session = Self::start(command);
        session.expect("SELECT 1");
        assert!(session.terminal.screen().alternate_screen());
        assert_ne!(modes(&*session.master), session.modes_before);
        session
    }

    fn start(mut command: CommandBuilder) -> Self {
        // The settings of whoever runs the tests stay out.
        command.env("XDG_CONFIG_HOME", env!("CARGO_TARGET_TMPDIR"));
        let pair = native_pty_system().openpty(SIZE).unwrap();
        let modes_before = modes(&*pair.master);
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        let terminal =
            vt100::Parser::new(SIZE.rows.try_into().unwrap(), SIZE.cols.try_into().unwrap(), 0);
        Self {
            child,
            master: pair.master,
            keyboard,
            output,
            terminal,
            received: Vec::new(),
            modes_before,
        }
    }

    fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        while !self.screen().contains(text) {
            assert!(self.receive(deadline), "it ended without {text:?}:\n{}", self.screen());
        }
    }

    /// Waits for the end, checks that the terminal is as it was, and returns the exit status.
    #[track_caller]
    fn finish(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        while self.receive(deadline) {}
        let screen = self.terminal.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(modes(&*self.master), self.modes_before);
        // Enhanced keys, which vt100 doesn't track, are popped as often as they are pushed.
        let received = String::from_utf8_lossy(&self.received);
        let [pushed, popped] = ["\x1b[>1u", "\x1b[<1u"].map(|it| received.matches(it).count());
        assert!(pushed > 0 && pushed == popped, "{pushed} and {popped}");
        self.child.wait().unwrap().exit_code()
    }

    /// Returns false once the program has closed the terminal.
    #[track_caller]
    fn receive(&mut self, deadline: Instant) -> bool {
        match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(bytes) => {
                self.terminal.process(&bytes);
                self.received.extend(bytes);
                true
            }
            Err(RecvTimeoutError::Disconnected) => false,
            Err(RecvTimeoutError::Timeout) => panic!("it is stuck at:\n{}", self.screen()),
        }
    }

    fn screen(&self) -> String {
        self.terminal.screen().contents()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = self.child.kill();
        }
    }
}

fn modes(master: &dyn MasterPty) -> String {
    let modes = master.get_termios().unwrap();
    format!("{:?}", (modes.input_flags, modes.output_flags, modes.local_flags))
}

fn workspace() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    lakebook::workspace::save(&folder.path().join("notebooks/a.sql"), b"SELECT 1\n").unwrap();
    folder
}

#[test]
fn a_user_edits_runs_cancels_looks_around_saves_and_quits() {
    let long_query = "SELECT sum(id % 7) FROM range(100000000000)";
    let folder = workspace();
    let mut session = Session::of_workbench(&folder);
    session.send("\r11 * 111 AS product").send(CTRL_R).expect("12321");

    session
        .send(ESCAPE)
        .send(&format!("\x1b[200~{long_query}\x1b[201~"))
        .send(CTRL_R)
        .expect("1 running");
    session.send(CTRL_C).expect("Cancelled.");

    session.send(ESCAPE).send("2").expect("No tasks yet");
    session.send("3").expect("No tables yet");
    session.send("4").expect("No semantic model yet");
    session.send("5").expect("No runs yet");
    session.send("1").expect("12321");

    session.send(CTRL_S).expect("Saved");
    assert_eq!(session.send(CTRL_Q).finish(), 0);
    let saved = fs::read_to_string(folder.path().join("notebooks/a.sql")).unwrap();
    assert_eq!(saved, format!("-- %%\nSELECT 111 * 111 AS product\n\n-- %%\n{long_query}\n"));
}

#[test]
fn a_signal_restores_the_terminal() {
    for (signal, number) in [("-HUP", 1), ("-INT", 2), ("-TERM", 15)] {
        let folder = workspace();
        let mut session = Session::of_workbench(&folder);
        let id = session.child.process_id().unwrap().to_string();
        assert!(
            Command::new("sh").args(["-c", "kill $0 $1", signal, &id]).status().unwrap().success()
        );
        assert_eq!(session.finish(), 128 + number, "{signal}");
    }
}

#[test]
fn edits_survive_a_signal() {
    let folder = workspace();
    let mut session = Session::of_workbench(&folder);
    session.send("\r + 41 AS unsaved").expect("AS unsaved");
    let id = session.child.process_id().unwrap().to_string();
    assert!(Command::new("sh").args(["-c", "kill $0", &id]).status().unwrap().success());
    session.finish();
    Session::of_workbench(&folder).expect("SELECT 1 + 41 AS unsaved");
}

#[test]
fn the_users_editor_gets_the_cell_and_the_keys() {
    let folder = workspace();
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_lakebook"));
    command.arg(folder.path());
    command.env("VISUAL", "echo say more; read more; echo \"$more\" >>");
    let mut session = Session::start(command);
    session.expect("SELECT 1");
    session.send("e").expect("say more");
    session.send("+ 41\r").expect("2  + 41");
    session.send(CTRL_S).expect("Saved");
    assert_eq!(session.send(CTRL_Q).finish(), 0);
    let saved = fs::read_to_string(folder.path().join("notebooks/a.sql")).unwrap();
    assert_eq!(saved, "SELECT 1\n+ 41\n");
}

/// The test runs itself again inside the terminal, to panic there while it holds the guard.
#[test]
fn only_a_panic_of_the_screens_thread_restores_the_terminal() {
    if env::var_os(PANIC_VARIABLE).is_some() {
        let _guard = TerminalGuard::take().unwrap();
        thread::spawn(|| panic!("a job broke")).join().unwrap_err();
        println!("still drawing");
        std::io::stdin().read_exact(&mut [0]).unwrap();
        panic!("the screen broke");
    }
    let mut command = CommandBuilder::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(PANIC_VARIABLE, "1");
    command.env("RUST_BACKTRACE", "0");
    let mut session = Session::start(command);
    session.expect("still drawing");
    assert!(session.terminal.screen().alternate_screen());
    assert_ne!(session.send("x").finish(), 0);
    assert!(session.screen().contains("the screen broke"), "{}", session.screen());
    assert!(!String::from_utf8_lossy(&session.received).contains("a job broke"));
}

#[test]
fn colours_are_those_that_the_terminal_has() {
    use vt100::Color::{Default, Idx, Rgb};
    // The accent is #6cb0ff, and xterm's colour 75 is #5fafff.
    for (variables, accent) in [
        (&[("COLORTERM", "truecolor")][..], Rgb(0x6c, 0xb0, 0xff)),
        (&[("TERM", "xterm-256color")], Idx(75)),
        (&[("TERM", "linux")], Idx(12)),
        (&[("COLORTERM", "truecolor"), ("NO_COLOR", "1")], Default),
    ] {
        let folder = workspace();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_lakebook"));
        command.arg(folder.path());
        ["COLORTERM", "NO_COLOR"].into_iter().for_each(|name| command.env_remove(name));
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let mut session = Session::start(command);
        session.expect("SELECT 1");
        let screen = session.terminal.screen();
        let mut rule = (0..SIZE.cols).filter_map(|x| screen.cell(1, x));
        assert_eq!(
            rule.find(|it| it.contents() == "━").unwrap().fgcolor(),
            accent,
            "{variables:?}"
        );
    }
}
