//! Telling writers from others, with what the first snapshot has brought.

use crate::agent::snapshot::Snapshot;
use crate::github::{Login, User};

pub struct Roles<'a> {
    snapshot: &'a Snapshot,
    /// Whether somebody who is not on the list is surely no writer.
    is_list_whole: bool,
}

impl<'a> Roles<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let list = &snapshot.writer_list;
        // A token may not be shown all of an organisation's members.
        let mut known = snapshot.writers.iter();
        Self {
            snapshot,
            is_list_whole: list.is_complete && known.all(|it| list.logins.contains(it)),
        }
    }

    pub fn is_writer(&self, login: &Login) -> bool {
        self.snapshot.is_known_as_writer(login)
    }

    /// A login, and what is known of its access. GitHub's `association` is only a last resort: a
    /// member or a collaborator may have no more than read access.
    pub fn byline(&self, user: &User, association: &str) -> String {
        let role = match association {
            _ if user.is_bot() => "a bot",
            _ if self.is_writer(&user.login) => "a writer",
            _ if self.is_list_whole => "not a writer",
            "OWNER" => "a writer",
            "MEMBER" | "COLLABORATOR" => "a member or collaborator, perhaps a writer",
            _ => "not known as a writer",
        };
        format!("{} ({role})", user.login)
    }
}
