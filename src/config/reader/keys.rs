//! The keys that stand in a YAML text, found without parsing it. They tell whom a file is meant
//! for, even when it is too broken to be parsed.

#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub name: &'a str,
    /// In bytes from the start of its line. A key's own keys stand further right.
    pub column: usize,
}

impl Key<'_> {
    /// Whether this is `name`, or a slip of the keyboard for it.
    pub fn resembles(&self, name: &str) -> bool {
        is_slip(self.name, name, (name.len() / 6).max(1))
    }
}

/// Whether `typed` differs from `name` in case, and by `slips` letters at most.
pub fn is_slip(typed: &str, name: &str, slips: usize) -> bool {
    // Comparing takes memory for every pair of letters, and `typed` may be megabytes long.
    typed.len().abs_diff(name.len()) <= slips
        && strsim::damerau_levenshtein(&typed.to_lowercase(), name) <= slips
}

/// Every word before a colon, outside comment lines, in order.
pub fn keys_in(text: &str) -> impl Iterator<Item = Key<'_>> {
    let lines = text.split(['\n', '\r']);
    lines
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(keys_in_line)
}

fn keys_in_line(line: &str) -> impl Iterator<Item = Key<'_>> {
    line.match_indices(':').filter_map(|(colon, _)| {
        let up_to_end = line[..colon].trim_end_matches([' ', '"', '\'']);
        let before = up_to_end.trim_end_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
        let name = &up_to_end[before.len()..];
        if name.is_empty() {
            return None;
        }
        let column = before.trim_end_matches(['"', '\'']).len();
        Some(Key { name, column })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn a_key_is_found_in_its_column_among_any_broken_lines(
            above in "[a-cé:'\"{ #\n]{0,20}",
            indent in 0..6_usize,
            quote in "|'|\"",
            end in "\n|\r\n|\r",
        ) {
            let spaces = " ".repeat(indent);
            let text = format!("{above}{end}{spaces}{quote}the_key{quote}: {{{end} # hidden: 1");
            let last = keys_in(&text).last().unwrap();
            prop_assert_eq!((last.name, last.column), ("the_key", indent));
        }
    }
}
