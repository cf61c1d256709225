//! The `lakebook` binary.

/// Merges allocate many large buffers from many threads, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    lakebook::cli::main()
}
