//! One pinned commit of a repository, the model's changes on top of it, and the tools that work on both.

mod commit;
mod edit;
mod git;
mod locate;
mod overlay;
mod protection;
mod read;
mod search;
mod sha;

pub use commit::{Commit, Mode};
pub use locate::{Origin, Project};
pub use overlay::{Content, File, Overlay};
pub use protection::Protection;
pub use read::map;
pub use sha::Sha;

/// A glob as `.gitignore` reads one: without a slash it matches at any depth, and a folder stands for all it holds.
fn glob(pattern: &str) -> anyhow::Result<globset::GlobSet> {
    let pattern = pattern.trim().trim_end_matches('/');
    let anchored = pattern.trim_start_matches("./").trim_start_matches('/');
    let pattern = match anchored {
        "" | "." => "*".to_owned(),
        _ if pattern.contains('/') => anchored.to_owned(),
        _ => format!("**/{pattern}"),
    };
    let compile = |pattern: &str| {
        globset::GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
    };
    Ok(globset::GlobSet::new([
        compile(&pattern)?,
        compile(&format!("{pattern}/**"))?,
    ])?)
}
