//! A shell script as its simple commands. This only has to recognise them: nothing is expanded, and
//! words keep their quotes.

use std::iter::Peekable;
use std::str::Chars;

/// Deeper parentheses are taken for text.
const DEPTH_LIMIT: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Piece {
    /// Its words, up to any redirection.
    Command(Vec<String>),
    /// What stands in `(…)`, `$(…)` or `<(…)`. A `cd` in it has no effect outside.
    Subshell(Vec<Piece>),
}

pub fn parse(script: &str) -> Vec<Piece> {
    let script = without_here_documents(&script.replace("\\\n", " "));
    Parser::default().read(&mut script.chars().peekable(), 0)
}

/// Whether a word means the same wherever it runs: it has no variable or placeholder.
pub fn is_literal(word: &str) -> bool {
    !word.contains(['$', '`', '\n']) && !word.contains("{{")
}

/// A literal word without the quotes around it.
pub fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

fn without_here_documents(script: &str) -> String {
    let mut kept = String::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept += line;
        kept.push('\n');
        if let Some(end) = end_of_here_document(line) {
            lines.find(|line| line.trim() == end);
        }
    }
    kept
}

/// The word that ends the here-document which this line starts, if it starts one.
fn end_of_here_document(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<")?;
    let word = unquoted(rest.trim_start_matches('-').split_whitespace().next()?);
    // Anything else is a here-string, a shift or text.
    if word.chars().all(|c| c.is_alphabetic() || c == '_') {
        Some(word)
    } else {
        None
    }
}

#[derive(Default)]
struct Parser {
    pieces: Vec<Piece>,
    words: Vec<String>,
    word: String,
    /// The quote that is open.
    quote: Option<char>,
    is_redirected: bool,
}

impl Parser {
    fn read(mut self, input: &mut Peekable<Chars>, depth: usize) -> Vec<Piece> {
        while let Some(c) = input.next() {
            match (c, self.quote) {
                (_, Some(quote)) if c == quote => {
                    self.quote = None;
                    self.word.push(c);
                }
                (_, Some('\'')) => self.word.push(c),
                ('\\', _) => self.word.extend(['\\', input.next().unwrap_or('\\')]),
                ('$', _) | ('<', None) if depth < DEPTH_LIMIT && input.peek() == Some(&'(') => {
                    input.next();
                    // What it prints is unknown, so the word is no longer literal.
                    self.word += "$()";
                    self.subshell(input, depth);
                }
                (_, Some(_)) => self.word.push(c),
                ('"' | '\'', None) => {
                    self.quote = Some(c);
                    self.word.push(c);
                }
                ('(', None) if depth < DEPTH_LIMIT => {
                    self.end_command();
                    self.subshell(input, depth);
                }
                (')', None) if depth > 0 => break,
                ('#', None) if self.word.is_empty() => {
                    while input.next_if(|next| *next != '\n').is_some() {}
                }
                ('<' | '>', None) => {
                    // The number of a descriptor, as in `2>&1`.
                    if self.word.chars().all(|c| c.is_ascii_digit()) {
                        self.word.clear();
                    }
                    self.end_word();
                    self.is_redirected = true;
                    input.next_if_eq(&'&');
                }
                ('\n' | ';' | '&' | '|' | '(' | ')', None) => self.end_command(),
                (_, None) if c.is_whitespace() => self.end_word(),
                (_, None) => self.word.push(c),
            }
        }
        // A command with an open quote is dropped, so that no check gets half a word.
        if self.quote.is_none() {
            self.end_command();
        }
        self.pieces
    }

    fn subshell(&mut self, input: &mut Peekable<Chars>, depth: usize) {
        let inner = Self::default().read(input, depth + 1);
        self.pieces.push(Piece::Subshell(inner));
    }

    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.word);
        if !word.is_empty() && !self.is_redirected {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.is_redirected = false;
        if !self.words.is_empty() {
            let words = std::mem::take(&mut self.words);
            self.pieces.push(Piece::Command(words));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::init::quoting::quoted;
    use crate::testing::seeded;

    fn shown(pieces: &[Piece]) -> String {
        let show = |piece: &Piece| match piece {
            Piece::Command(words) => words.join("·"),
            Piece::Subshell(inner) => format!("[{}]", shown(inner)),
        };
        pieces.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn commands_are_found_wherever_a_shell_would_run_them() {
        for (script, expected) in [
            ("a 1 && b || c | d; e &\nf", "a·1 b c d e f"),
            ("a \\\n  b # c\nd#e", "a·b d#e"),
            ("a 'b; c' \"d && e\" f\\ g", "a·'b; c'·\"d && e\"·f\\ g"),
            ("a b 2>&1 >c | d <e", "a·b d"),
            ("test -z \"$(a -l .)\"", "[a·-l·.] test·-z·\"$()\""),
            ("diff <(a) <(b '$(c)')", "[a] [b·'$(c)'] diff·$()·$()"),
            ("(cd a && b); c", "[cd·a b] c"),
            ("cat <<-'END' >a\nb it's\n  END\nc <<<d\ne", "cat c e"),
            ("a\nb 'c", "a"),
        ] {
            assert_eq!(shown(&parse(script)), expected, "{script}");
        }
    }

    #[test]
    fn endless_parentheses_do_not_use_up_the_stack() {
        assert!(shown(&parse(&"$((".repeat(100_000))).starts_with("[["));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn quoted_words_come_back_whole(
            texts in prop::collection::vec(r#"[a é'"$()|#&;>\\]{0,6}"#, 1..4),
        ) {
            let words: Vec<String> = texts.iter().map(|text| quoted(text)).collect();
            prop_assert_eq!(parse(&words.join(" ")), [Piece::Command(words)]);
        }

        /// A word that is copied into a check must not bring a second command along.
        #[test]
        fn a_literal_word_is_one_word_by_itself(script in r#"[a '"$()|#&;<>\\\n]{0,16}"#) {
            for piece in parse(&script) {
                let Piece::Command(words) = piece else { continue };
                for word in words.into_iter().filter(|word| is_literal(word)) {
                    let again = parse(&format!("x {word} y"));
                    prop_assert_eq!(again, [Piece::Command(vec!["x".into(), word, "y".into()])]);
                }
            }
        }
    }
}
