use regex::Regex;

use super::{Page, pages};

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    page.prose().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#:\s]*)(?:#([^)\s]+))?\)").unwrap();
    let pages = pages();
    let mut broken = Vec::new();
    for page in &pages {
        for found in link.captures_iter(&page.prose()) {
            let path =
                if found[1].is_empty() { page.path.clone() } else { page.path.with_file_name(&found[1]) };
            let target = pages.iter().find(|it| it.path.canonicalize().ok() == path.canonicalize().ok());
            let has_heading = |name: &str| target.is_some_and(|it| anchors(it).iter().any(|it| it == name));
            if !path.exists() || found.get(2).is_some_and(|anchor| !has_heading(anchor.as_str())) {
                broken.push(format!("{}: {}", page.path.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
