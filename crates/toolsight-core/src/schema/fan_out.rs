//! Finds schemas whose references multiply, so that one value would be tried against billions of them.

use std::collections::HashMap;

use serde_json::Value;

/// The most references that may apply to one value, and the longest chain of them.
const MOST_REFERENCES: usize = 10_000;
const LONGEST_CHAIN: usize = 100;

/// The keywords whose schemas apply to the same value as their parent.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

pub(super) fn check(root: &Value) -> Result<(), String> {
    let (mut counter, mut parts) = (Counter { root, counts: HashMap::new() }, vec![root]);
    while let Some(part) = parts.pop() {
        if part.get("$ref").is_some() && counter.references(part, 0) > MOST_REFERENCES {
            return Err(format!(
                "its references multiply past {MOST_REFERENCES} for one value, or chain past {LONGEST_CHAIN}"
            ));
        }
        parts.extend(part.as_array().into_iter().flatten());
        parts.extend(part.as_object().into_iter().flat_map(|members| members.values()));
    }
    Ok(())
}

struct Counter<'a> {
    root: &'a Value,
    /// By reference. One that is being counted stands at 0, since the validator cuts cycles too.
    counts: HashMap<&'a str, usize>,
}

impl<'a> Counter<'a> {
    fn references(&mut self, schema: &'a Value, depth: usize) -> usize {
        if depth > LONGEST_CHAIN {
            return usize::MAX;
        }
        let own = schema.get("$ref").and_then(Value::as_str).map_or(0, |target| self.behind(target, depth));
        let applied = IN_PLACE.iter().filter_map(|keyword| schema.get(keyword));
        let parts = applied.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        parts.fold(own, |count, part| count.saturating_add(self.references(part, depth + 1)))
    }

    fn behind(&mut self, reference: &'a str, depth: usize) -> usize {
        if let Some(&count) = self.counts.get(reference) {
            return count;
        }
        self.counts.insert(reference, 0);
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let count = target.map_or(0, |target| self.references(target, depth + 1)).saturating_add(1);
        self.counts.insert(reference, count);
        count
    }
}
