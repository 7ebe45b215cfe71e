//! The page in a real browser, and the line information that it rests on.

mod line_info;
mod page;
