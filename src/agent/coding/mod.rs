//! An approved plan to one commit and one draft pull request.

mod branch;
mod describe;
mod feedback;
mod publish;

pub use branch::{Branch, issue_of_pull};
pub use describe::Description;
pub use feedback::feedback;
pub use publish::{Published, publish};
