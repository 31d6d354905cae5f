//! Finding given secrets in text, in the shapes that programs print them in: as they are, line by
//! line, escaped for a URL or for JSON, and as base64.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What is left of a secret.
pub const STARS: &str = "***";

/// Shorter values are placeholders such as `ollama`; masking them would mangle ordinary words.
const SHORTEST_SECRET: usize = 8;
/// Within a document, a shorter field is more likely a setting than a key.
const SHORTEST_FIELD: usize = 16;

/// Base64 is recognised by pieces of this many bytes, since the secret may stand anywhere in what
/// was encoded, and the result may be wrapped anywhere.
const PIECE: usize = 12;
const ENCODED_PIECE: usize = PIECE / 3 * 4;

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
/// JavaScript's `encodeURIComponent` leaves a few more alone.
const ESCAPED_IN_COMPONENT: &AsciiSet = &ESCAPED_IN_QUERY
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_QUERY.remove(b'/');

#[derive(Default)]
pub(super) struct Mask {
    secrets: Vec<String>,
    spellings: Vec<Finder<'static>>,
    /// The base64 of every [`PIECE`] bytes in a row of a secret, as numbers.
    pieces: BTreeSet<u128>,
}

impl Mask {
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < SHORTEST_SECRET || self.secrets.iter().any(|known| known == secret) {
            return;
        }
        self.secrets.push(secret.to_owned());
        for part in distinctive_parts(secret) {
            for spelling in spellings(&part) {
                self.spellings.push(Finder::new(&spelling).into_owned());
            }
            for piece in part.as_bytes().windows(PIECE) {
                for alphabet in [&BASE64_STANDARD, &BASE64_URL_SAFE] {
                    let encoded = alphabet.encode(piece);
                    self.pieces.insert(encoded.bytes().fold(0, shift_in));
                }
            }
        }
    }

    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    /// The most bytes that must be seen together for a secret to be found.
    pub fn longest(&self) -> usize {
        let lengths = self.spellings.iter().map(|it| it.needle().len());
        lengths.fold(ENCODED_PIECE, usize::max)
    }

    /// Where the secrets are, in order. Those that overlap count as one.
    pub fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = self.find_base64(bytes);
        for spelling in &self.spellings {
            for start in spelling.find_iter(bytes) {
                found.push(start..start + spelling.needle().len());
            }
        }
        found.sort_unstable_by_key(|place| place.start);
        let mut places: Vec<Range<usize>> = Vec::new();
        for place in found {
            match places.last_mut() {
                Some(last) if place.start < last.end => last.end = last.end.max(place.end),
                _ => places.push(place),
            }
        }
        places
    }

    fn find_base64(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.pieces.is_empty() {
            return found;
        }
        let mut start = 0;
        while let Some(window) = bytes.get(start..start + ENCODED_PIECE) {
            // Looking from the right lets the search leap over ordinary words.
            if let Some(other) = window.iter().rposition(|byte| !is_base64(*byte)) {
                start += other + 1;
                continue;
            }
            let mut piece = window[..ENCODED_PIECE - 1]
                .iter()
                .copied()
                .fold(0, shift_in);
            let mut end = start + ENCODED_PIECE - 1;
            while end < bytes.len() && is_base64(bytes[end]) {
                piece = shift_in(piece, bytes[end]);
                end += 1;
                if self.pieces.contains(&piece) {
                    found.push(end - ENCODED_PIECE..end);
                }
            }
            start = end + 1;
        }
        found
    }

    pub fn hide_in_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = self.find(text.as_bytes());
        if places.is_empty() {
            return text.into();
        }
        let hidden = hide(text.as_bytes(), &places);
        String::from_utf8_lossy(&hidden).into_owned().into()
    }
}

/// `bytes` with stars in each of `places`.
pub(super) fn hide(bytes: &[u8], places: &[Range<usize>]) -> Vec<u8> {
    let mut hidden = Vec::with_capacity(bytes.len());
    let mut position = 0;
    for place in places {
        hidden.extend_from_slice(&bytes[position..place.start]);
        hidden.extend_from_slice(STARS.as_bytes());
        position = place.end;
    }
    hidden.extend_from_slice(&bytes[position..]);
    hidden
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

/// The last sixteen bytes, with one more.
fn shift_in(piece: u128, byte: u8) -> u128 {
    (piece << 8) | u128::from(byte)
}

/// A secret of one line is looked for whole. A longer one, such as a PEM key or a JSON file that
/// holds one, is looked for by those of its lines that are not ordinary text.
fn distinctive_parts(secret: &str) -> Vec<String> {
    let unescaped = secret.replace("\\r", "\r").replace("\\n", "\n");
    let mut parts = Vec::new();
    if unescaped.contains(['\n', '\r']) {
        let lines = unescaped.split(['\n', '\r']);
        parts.extend(lines.filter_map(distinctive_part).map(String::from));
    }
    if parts.is_empty() || !secret.contains(['\n', '\r']) {
        parts.push(secret.to_owned());
    }
    parts
}

fn distinctive_part(line: &str) -> Option<&str> {
    let line = line.trim();
    if line.contains("-----") {
        return None;
    }
    if let Some((_name, field)) = line.rsplit_once(": ") {
        let field = field.trim_matches(['"', '\'', ',', ' ']);
        let is_key = field.len() >= SHORTEST_FIELD
            && field.contains(|c: char| c.is_ascii_digit())
            && !field.contains("://");
        return if is_key { Some(field) } else { None };
    }
    let is_word = line.len() < SHORTEST_FIELD && line.chars().skip(1).all(char::is_lowercase);
    if line.len() < SHORTEST_SECRET || is_word {
        return None;
    }
    Some(line)
}

/// For most keys, nearly all of these are the same.
fn spellings(secret: &str) -> BTreeSet<String> {
    let mut spellings = BTreeSet::from([secret.to_owned(), BASE64_STANDARD.encode(secret)]);

    for escaped in [ESCAPED_IN_QUERY, ESCAPED_IN_COMPONENT, ESCAPED_IN_PATH] {
        let parts = || utf8_percent_encode(secret, escaped);
        let in_url: String = parts().collect();
        spellings.insert(in_url.replace("%20", "+"));
        spellings.insert(in_url);
        spellings.insert(parts().map(with_small_hex).collect());
    }

    let quoted = serde_json::Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    spellings.insert(json.to_owned());
    // The same as PHP, Go, .NET and Python write it.
    spellings.insert(json.replace('/', "\\/"));
    spellings.insert(with_codes(json, |c| "<>&".contains(c), str::to_lowercase));
    let is_html = |c: char| "<>&'+`".contains(c) || !c.is_ascii();
    spellings.insert(with_codes(json, is_html, str::to_uppercase));
    spellings.insert(with_codes(json, |c| !c.is_ascii(), str::to_lowercase));

    // A secret this short may have no whole piece, so its base64 is spelt out for each of the three
    // ways that it can fall into groups of three bytes.
    if secret.len() < PIECE + 2 {
        for skipped in 0..3 {
            let rest = &secret.as_bytes()[skipped..];
            spellings.insert(BASE64_STANDARD.encode(&rest[..rest.len() / 3 * 3]));
        }
    }
    spellings
}

fn with_small_hex(part: &str) -> String {
    if part.starts_with('%') {
        part.to_lowercase()
    } else {
        part.to_owned()
    }
}

/// Writes some characters as `\u` and four digits.
fn with_codes(json: &str, is_escaped: fn(char) -> bool, case: fn(&str) -> String) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        if !is_escaped(c) {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            escaped.push_str("\\u");
            escaped.push_str(&case(&format!("{unit:04x}")));
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const PEM: &str = "-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n\
        MHcCAQEEIplanted+first/line0123456789\nplantedEnd==\n-----END EC PRIVATE KEY-----";

    fn hidden(secrets: &[&str], text: &str) -> String {
        let mut mask = Mask::default();
        for secret in secrets {
            mask.add(secret);
        }
        mask.hide_in_text(text).into_owned()
    }

    #[test]
    fn a_key_of_many_lines_loses_them_but_keeps_its_armour() {
        let expected = "-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n\
            ***\n***\n-----END EC PRIVATE KEY-----";
        for stored in [PEM.to_owned(), PEM.replace('\n', "\r\n")] {
            for line_end in ["\n", "\r\n", " ", "\\n", "\n[build] "] {
                assert_eq!(
                    hidden(&[&stored], &PEM.replace('\n', line_end)),
                    expected.replace('\n', line_end)
                );
            }
        }
        assert_eq!(hidden(&[&PEM.replace('\n', "\\n")], PEM), expected);
    }

    #[test]
    fn a_document_gives_away_no_key_and_claims_no_ordinary_text() {
        let account = serde_json::json!({
            "type": "service_account",
            "token_uri": "https://oauth2.example/token",
            "private_key_id": "0123456789abcdef0123",
            "private_key": PEM,
        });
        let account = format!("{account:#}\ndatabase");
        let ordinary = "\"type\": \"service_account\", https://oauth2.example/token { database }";
        assert_eq!(hidden(&[&account], ordinary), ordinary);
        assert_eq!(
            hidden(&[&account], "0123456789abcdef0123 plantedEnd=="),
            "*** ***"
        );
    }

    #[test]
    fn a_short_placeholder_is_no_secret() {
        assert_eq!(
            hidden(&["ollama", " none \n"], "ollama, none"),
            "ollama, none"
        );
    }

    #[test]
    fn escapes_for_urls_and_json_hide_nothing() {
        for spelling in [
            "Pl%2Fan%2Bt%20%22%21%26%C3%A9",
            "Pl%2fan%2bt%20%22%21%26%c3%a9",
            "Pl%2Fan%2Bt+%22%21%26%C3%A9",
            "Pl%2Fan%2Bt%20%22!%26%C3%A9",
            "Pl/an%2Bt%20%22%21%26%C3%A9",
            r#"Pl/an+t \"!&é"#,
            r#"Pl\/an+t \"!&é"#,
            r#"Pl/an+t \"!\u0026é"#,
            r#"Pl/an+t \"!&\u00e9"#,
            r#"Pl/an\u002Bt \"!\u0026\u00E9"#,
        ] {
            assert_eq!(hidden(&["Pl/an+t \"!&é"], spelling), "***", "{spelling}");
        }
    }

    #[test]
    fn secrets_that_overlap_leave_no_rest() {
        let secrets = ["planted-one", "one-planted-two", "nted-two"];
        assert_eq!(hidden(&secrets, "a planted-one-planted-two b"), "a *** b");
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn base64_shows_two_bytes_of_each_end_at_most(
            before in "[ -~]{0,7}",
            secret in "[!-\\[]{8,90}",
            after in "[ -~]{0,7}",
        ) {
            let encoded = BASE64_STANDARD.encode(format!("{before}{secret}{after}"));
            let hidden = hidden(&[&secret], &encoded);
            let shown = hidden.trim_end_matches('=').replace(STARS, "").len();
            prop_assert!(shown <= (before.len() + after.len() + 4).div_ceil(3) * 4, "{hidden}");
        }

        #[test]
        fn base64_is_found_where_it_is_wrapped_or_made_for_urls(secret in "[!-\\[]{171}") {
            let encoded = BASE64_URL_SAFE.encode(&secret);
            let wrapped = [&encoded[..76], &encoded[76..152], &encoded[152..]].join("\n");
            prop_assert_eq!(hidden(&[&secret], &wrapped), "***\n***\n***");
        }
    }
}
