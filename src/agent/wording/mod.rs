//! What the agent says in its own words. Each message tells its reader what to do next.

mod answers;
mod checks;
mod decline;
mod next;
mod review;
mod words;

pub use answers::{
    byline, cost, dropped_labels, heading, link_to_comment, link_to_pull, reply, summary_line,
    uncommitted_edits, unposted_answer,
};
pub use checks::{awaited, no_repair, ready};
pub use decline::{notice, reason};
pub use next::{
    Coded, Next, after_answer, after_coding, after_failure, after_mere_answer, after_question,
    going_on_to, newer_plan, notification, plan_is_kept, your_turn,
};
pub use review::{after_review, failure_is_over, review_heading};
pub use words::notes;
