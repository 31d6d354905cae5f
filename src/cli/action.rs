pub fn command_line() -> anyhow::Result<super::Cli> {
    anyhow::bail!("not built yet")
}
