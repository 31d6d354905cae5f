//! The keys and tokens of this process: which they are, keeping them out of text, and keeping them
//! from the programs that skflow starts.

mod children;
mod known;
mod mask;
mod masker;
mod stream;
mod variables;

pub use children::{Child, erase_own_copies, withheld_names, withhold};
pub use known::{from_env, holds_secret, is_none_known, learn, redact};
pub use mask::STARS;
pub use masker::{hand_over, run_masker};
pub use stream::read_masked;
