//! A command's output as text of a bounded size.

use std::io::Cursor;

use crate::checks::{excerpt, without_colour};
use crate::markdown::without_invisible_characters;
use crate::sandbox::Ran;
use crate::tools::without_secrets;

/// About `room` bytes at most. Of a long failure it keeps what shows the cause, and of a long
/// success the start and the end.
pub fn shown(ran: &Ran, room: usize) -> String {
    let plain = without_colour(&String::from_utf8_lossy(&ran.output)).replace("\r\n", "\n");
    // A secret may have been in pieces until now.
    let plain = without_secrets(&without_invisible_characters(&plain)).into_owned();
    if plain.len() <= room {
        return plain.trim_end().to_owned();
    }
    if !ran.end.is_success()
        && let Ok(cause) = excerpt(&mut Cursor::new(&plain), room)
    {
        return cause.trim_end().to_owned();
    }
    let start = &plain[..plain.floor_char_boundary(room / 3)];
    let end = &plain[plain.ceil_char_boundary(plain.len() - room * 2 / 3)..];
    let missing = plain.len() - start.len() - end.len();
    format!("{start}\n[… {missing} more bytes cut]\n{}", end.trim_end())
}

/// With a last line that says how the command ended.
pub fn with_ending(ran: &Ran, room: usize) -> String {
    let text = format!("{}\n[The command {}.]", shown(ran, room), ran.end);
    text.trim_start_matches('\n').to_owned()
}
