//! The little that the ranking knows of English: which words say nothing, and how words end.

/// Everyday words, and those of the forms that issues are written in.
pub const STOP_WORDS: &str = "\
    a about actual actually after all also am an and any are as at be because been before behavior \
    behaviour being but bug by can com could describe description did do does doesn don e etc even \
    example expected feature following for from g get github had has have here how however http \
    https i if in into is isn issue it its just like m me might more my no not now of on one only \
    or other our out please problem reproduce s same see seems self should since so some steps \
    such t than thanks that the their them then there these they think this those to use used \
    using ve want was way we were what when where which while why will with work works would www \
    you your";

/// The forms that count as the same word as `word`, which is in lower case, and is among them.
/// Some are no English, and do no harm.
pub fn forms(word: &str) -> Vec<String> {
    let mut forms = vec![word.to_owned()];
    if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return forms;
    }
    let stem = stem(word);
    let endings = ["", "e", "s", "es", "ed", "ing"];
    for ending in endings {
        forms.push(format!("{stem}{ending}"));
    }
    if let Some(start) = stem.strip_suffix('y') {
        forms.extend([format!("{start}ies"), format!("{start}ied")]);
    }
    // `wrap` and `wrapped`.
    let (start, last) = stem.split_at(stem.len() - 1);
    if start.ends_with(last) && start.len() >= 3 && stem != word && !"lsf".contains(last) {
        forms.extend([start.to_owned(), format!("{start}s")]);
    } else {
        forms.extend([format!("{stem}{last}ed"), format!("{stem}{last}ing")]);
    }
    forms
}

fn stem(word: &str) -> String {
    for (ending, replacement) in [
        ("ies", "y"),
        ("ied", "y"),
        ("ing", ""),
        ("ed", ""),
        ("es", ""),
        ("ss", "ss"),
        ("s", ""),
        ("e", ""),
    ] {
        // Shorter stems are other words: `string` is no form of `str`, nor `note` of `not`.
        let least = if ending == "s" { 3 } else { 4 };
        if let Some(start) = word.strip_suffix(ending)
            && start.len() + replacement.len() >= least
        {
            return format!("{start}{replacement}");
        }
    }
    word.to_owned()
}
