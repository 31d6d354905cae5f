//! The secrets that this process knows: those of its environment, and those that it has learnt.

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

use secrecy::SecretString;

use super::mask::Mask;
use super::variables::ENVIRONMENT;
use crate::env;

static KNOWN: LazyLock<RwLock<Mask>> = LazyLock::new(|| {
    let mut mask = Mask::default();
    for variable in ENVIRONMENT.iter() {
        if let Some(secret) = variable.secret() {
            mask.add(secret);
        }
        for token in variable.github_tokens() {
            mask.add(token);
        }
    }
    RwLock::new(mask)
});

pub(super) fn known() -> RwLockReadGuard<'static, Mask> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

pub fn from_env(name: &str) -> Option<SecretString> {
    env::var(name).map(SecretString::from)
}

/// Treats `secret` like one of the environment from now on. For a token that is made at run time.
pub fn learn(secret: &str) {
    let mut mask = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    mask.add(secret);
}

pub fn is_none_known() -> bool {
    known().secrets().is_empty()
}

pub fn holds_secret(text: &str) -> bool {
    !known().find(text.as_bytes()).is_empty()
}

/// Masks every key and token. Call it before cutting text: half a key would slip through.
pub fn redact(text: &str) -> Cow<'_, str> {
    known().hide_in_text(text)
}
