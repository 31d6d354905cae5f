fn main() -> std::process::ExitCode {
    skflow::cli::main()
}
