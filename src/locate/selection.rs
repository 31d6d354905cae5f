//! Which files are worth reading. The others are ranked by their paths.

use super::file::File;
use super::kinds::Kind;
use super::query::Query;

/// With more source files than this, none is read.
pub const SOURCE_LIMIT: usize = 10_000;
/// How many tests, documents and settings are read whatever the text says.
const OTHERS_LIMIT: usize = 200;
/// How many more are read if the text is about them.
const SUBJECT_LIMIT: usize = 2_000;

/// The indices of the files to read, in order, or `None` if there are too many. Those for an empty
/// query are among those for any other, so they can be fetched before the text is known.
pub fn worth_reading(query: &Query, files: &[File<'_>]) -> Option<Vec<usize>> {
    let mut chosen = Vec::new();
    let mut others = Vec::new();
    for (index, file) in files.iter().enumerate() {
        match file.kind {
            Kind::Source if chosen.len() == SOURCE_LIMIT => return None,
            Kind::Source => chosen.push(index),
            Kind::Other => {}
            _ => others.push(index),
        }
    }
    // What matters to a whole project lies near its root.
    others.sort_by_cached_key(|index| files[*index].path.matches('/').count());
    let (first, rest) = others.split_at(others.len().min(OTHERS_LIMIT));
    chosen.extend(first);

    let named = query
        .mentions
        .among(rest.iter().map(|index| files[*index].path));
    let mut meant = Vec::new();
    for (position, named) in named {
        if named.is_in_title {
            meant.push(rest[position]);
        }
    }
    meant.extend(
        rest.iter()
            .filter(|index| query.subjects.contains(&files[**index].kind)),
    );
    meant.truncate(SUBJECT_LIMIT);
    chosen.extend(meant);
    chosen.sort_unstable();
    chosen.dedup();
    Some(chosen)
}
