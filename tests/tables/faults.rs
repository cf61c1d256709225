//! Whatever fails, and whenever, a table is wholly old or wholly new.

use std::{
    fmt,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Instant,
};

use async_trait::async_trait;
use datafusion::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result, UploadPart,
    path::Path,
};
use futures::{FutureExt, StreamExt, future, stream, stream::BoxStream};
use lakebook::{
    executor::{EventKind, Executor, Job, JobId, TaskState},
    lake::{Monitor, Store, local_store},
    workspace::Workspace,
};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use crate::harness::{Lake, files_under};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    FailOnce,
    /// As a full or lost disk would.
    FailFromThenOn,
    /// The write happens, and its reply says that it didn't.
    LoseReply,
    Cancel,
    /// As a network disk may, once.
    TimeOut,
}

#[derive(Debug)]
struct Trigger {
    fault: Fault,
    at_call: usize,
    calls: AtomicUsize,
    monitor: Monitor,
}

#[derive(Debug)]
struct Faulty<T>(T, Arc<Trigger>);

impl Trigger {
    fn call(&self) -> Result<()> {
        let call = self.calls.fetch_add(1, Ordering::SeqCst);
        match self.fault {
            Fault::Cancel if call == self.at_call => self.monitor.cancel(),
            Fault::TimeOut if call == self.at_call => {
                let source = std::io::Error::from(std::io::ErrorKind::TimedOut).into();
                return Err(Error::Generic { store: "test", source });
            }
            _ if call == self.at_call
                || (call > self.at_call && self.fault == Fault::FailFromThenOn) =>
            {
                return Err(Error::Generic {
                    store: "test",
                    source: "No space left on device".into(),
                });
            }
            _ => {}
        }
        Ok(())
    }

    async fn write<T>(&self, write: impl Future<Output = Result<T>>) -> Result<T> {
        match self.call() {
            Err(error) if self.fault == Fault::LoseReply => write.await.and(Err(error)),
            Err(error) => Err(error),
            Ok(()) => write.await,
        }
    }

    fn stream<T: Send + 'static>(
        &self,
        items: BoxStream<'static, Result<T>>,
    ) -> BoxStream<'static, Result<T>> {
        self.call().map_or_else(|error| stream::iter([Err(error)]).boxed(), |()| items)
    }
}

#[async_trait]
impl ObjectStore for Faulty<Store> {
    async fn put_opts(
        &self,
        at: &Path,
        bytes: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.1.write(self.0.put_opts(at, bytes, options)).await
    }

    async fn put_multipart_opts(
        &self,
        at: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        Ok(Box::new(Faulty(
            self.1.write(self.0.put_multipart_opts(at, options)).await?,
            self.1.clone(),
        )))
    }

    async fn get_opts(&self, at: &Path, options: GetOptions) -> Result<GetResult> {
        self.1.call()?;
        self.0.get_opts(at, options).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.1.stream(self.0.delete_stream(paths))
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.1.stream(self.0.list(prefix))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.1.call()?;
        self.0.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.1.write(self.0.copy_opts(from, to, options)).await
    }
}

#[async_trait]
impl MultipartUpload for Faulty<Box<dyn MultipartUpload>> {
    fn put_part(&mut self, bytes: PutPayload) -> UploadPart {
        self.1.call().map_or_else(|error| future::err(error).boxed(), |()| self.0.put_part(bytes))
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.1.write(self.0.complete()).await
    }

    async fn abort(&mut self) -> Result<()> {
        self.0.abort().await
    }
}

impl fmt::Display for Faulty<Store> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a faulty store")
    }
}

/// The statement under test makes version 2, and with it a checkpoint.
const SET_UP: &str = "
    CREATE TABLE t TBLPROPERTIES (delta.checkpointInterval = 2, delta.enableChangeDataFeed = true) AS SELECT 1 AS id, 'a' AS v;
    INSERT INTO t VALUES (2, 'b')";
const OLD: [&str; 2] = ["1 a", "2 b"];

fn check_every_call(statement: &str, new: &[&str], faults: &[Fault]) {
    let original = Lake::new();
    original.reopen(local_store(), None).run(SET_UP);
    for &fault in faults {
        for at_call in 0.. {
            let mut lake = Lake::new();
            lake.copy_in(&original.path("Tables"), "Tables");
            let trigger =
                Arc::new(Trigger { fault, at_call, calls: 0.into(), monitor: Monitor::default() });
            let mut faulty = lake.reopen(Arc::new(Faulty(local_store(), trigger.clone())), None);
            let outcome = faulty.try_run_with(statement, trigger.monitor.clone());

            let context = format!("{fault:?} at call {at_call} of {statement}: {outcome:?}");
            let is_committed = lake.rows("DESCRIBE HISTORY t").len() == 3;
            assert_eq!(
                lake.rows("SELECT * FROM t ORDER BY id"),
                if is_committed { new } else { &OLD },
                "{context}"
            );
            assert_eq!(is_committed, outcome.is_ok(), "{context}");
            if trigger.calls.load(Ordering::SeqCst) <= at_call {
                assert!(outcome.is_ok() && at_call > 5, "{context}");
                break;
            }
        }
    }
}

#[test]
fn a_merge_survives_a_fault_at_every_storage_call() {
    check_every_call(
        "MERGE INTO t USING (SELECT id + 2 AS id, 'm' AS v FROM range(2)) s ON t.id = s.id
         WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        &["1 a", "2 m", "3 m"],
        &[Fault::FailOnce, Fault::FailFromThenOn, Fault::LoseReply, Fault::Cancel],
    );
}

#[test]
fn other_writes_survive_a_fault_at_every_storage_call() {
    check_every_call(
        "CREATE OR REPLACE TABLE t AS SELECT 9 AS id",
        &["9"],
        &[Fault::FailFromThenOn],
    );
    check_every_call("OPTIMIZE t", &OLD, &[Fault::LoseReply]);
    check_every_call("RESTORE t TO VERSION AS OF 0", &["1 a"], &[Fault::FailOnce]);
}

#[test]
fn a_stream_takes_its_input_once_whichever_storage_call_fails() {
    const STREAMS: &str =
        "CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('Files/in');
        CREATE STREAMING TABLE clean AS SELECT * FROM STREAM raw";
    let mut original = Lake::new();
    original.write("Files/in/1.csv", "id\n1\n");
    original.run(STREAMS);
    original.write("Files/in/2.csv", "id\n2\n");
    for fault in [Fault::FailFromThenOn, Fault::LoseReply] {
        for at_call in 0.. {
            let mut lake = Lake::new();
            lake.copy_in(original.folder.path(), ".");
            let trigger =
                Arc::new(Trigger { fault, at_call, calls: 0.into(), monitor: Monitor::default() });
            let outcome = lake
                .reopen(Arc::new(Faulty(local_store(), trigger.clone())), None)
                .try_run(STREAMS);
            let rows = lake.rows(&format!("{STREAMS}; SELECT id FROM clean ORDER BY id"));
            assert_eq!(rows, ["1", "2"], "{fault:?} at call {at_call}: {outcome:?}");
            if trigger.calls.load(Ordering::SeqCst) <= at_call {
                assert!(outcome.is_ok() && at_call > 10);
                break;
            }
        }
    }
}

#[test]
fn a_failed_statement_leaves_no_file() {
    let mut lake = Lake::new();
    lake.run("CREATE TABLE t (id BIGINT NOT NULL); SET lakebook.rowGroupRows = 1000");
    lake.run("SET spark.microsoft.delta.optimizeWrite.binSize = 100000");
    let failing = "SELECT if(id = 150000, NULL, id) AS id FROM range(150001)";
    assert!(lake.error(&format!("INSERT INTO t {failing}")).contains("NOT NULL"));
    assert_eq!(files_under(&lake.path("Tables"), ".parquet"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn killing_the_process_at_any_moment_leaves_a_whole_version() {
    let mut lake = Lake::new();
    lake.run("CREATE TABLE t PARTITIONED BY (part) TBLPROPERTIES (delta.checkpointInterval = 3) AS SELECT id, id % 4 AS part, 0 AS n FROM range(4000)");
    let script = "UPDATE t SET n = n + 1;".repeat(4);
    let started = Instant::now();
    assert_eq!(lake.cli(&["sql", &script]).0, 0);
    let duration = started.elapsed();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..15 {
        let mut process = lake.command(&["sql", &script]).stderr(Stdio::null()).spawn().unwrap();
        // The pause picks the moment of the kill. Every length must pass.
        std::thread::sleep(duration.mul_f64(random.random()));
        process.kill().unwrap();
        process.wait().unwrap();
        let updates = lake.rows("DESCRIBE HISTORY t").len() - 1;
        assert_eq!(
            lake.rows("SELECT count(*), min(n), max(n) FROM t"),
            [format!("4000 {updates} {updates}")]
        );
    }
}

#[test]
fn a_run_tries_again_only_after_a_fault_that_may_pass_and_repeats_no_commit() {
    for fault in [Fault::TimeOut, Fault::FailOnce] {
        let mut retries = 0;
        for at_call in 0.. {
            let mut lake = Lake::new();
            lake.run("CREATE TABLE t (x INT)");
            lake.write("notebooks/a.sql", "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)");
            let trigger =
                Arc::new(Trigger { fault, at_call, calls: 0.into(), monitor: Monitor::default() });
            let (store, workspace) = (
                Arc::new(Faulty(local_store(), trigger.clone())),
                Workspace::open(lake.folder.path()).unwrap(),
            );
            let (sender, events) = std::sync::mpsc::channel();
            let executor = Executor::start_on(store, workspace, Default::default(), move |event| {
                drop(sender.send(event.kind))
            })
            .unwrap();
            executor.submit(JobId(0), Job::RunFlow(Default::default()));
            let ended = events
                .iter()
                .find_map(|it| if let EventKind::RunEnded(run) = it { Some(run) } else { None });
            let task = ended.unwrap().tasks.remove(0);
            executor.shutdown();
            let committed = if task.state == TaskState::Done { 2 } else { task.receipts.len() };
            assert_eq!(
                lake.rows("SELECT * FROM t ORDER BY x"),
                ["1", "2"][..committed],
                "{task:?}"
            );
            retries += task.notices.len();
            if trigger.calls.load(Ordering::SeqCst) <= at_call {
                break;
            }
        }
        assert_eq!(retries > 0, fault == Fault::TimeOut);
    }
}
