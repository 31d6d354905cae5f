//! `find_code`.
