//! The sections of a plain success, which most calls are, written out so that they need no serialiser.

use toolsight_core::{Basis, Effect, Observation, Status, Verdict};

macro_rules! sections_with_effect {
    ($effect:literal) => {
        [
            concat!(
                r#"{"version":1,"status":"ok","effect":""#,
                $effect,
                r#"","basis":"protocol","rule":"success"}"#
            ),
            concat!(
                r#"{"status":"ok","basis":"protocol","rule":"success","effect":""#,
                $effect,
                r#"","retryable":false}"#
            ),
        ]
    };
}

/// The sections of the observation, without its time, and of the verdict; `None` if they have more to say.
pub fn sections(verdict: &Verdict, observation: &Observation) -> Option<[&'static str; 2]> {
    let Observation {
        version: 1,
        status: Status::Ok,
        message: None,
        next: None,
        retryable: false,
        retry_after_s: None,
        effect,
        basis: Basis::Protocol,
        rule: Some(rule),
        error: None,
        counts: None,
        cursor: None,
        warnings,
        // These have a column or a section of their own.
        id: _,
        tool: _,
        arguments: _,
        ok: _,
        data: _,
        text: _,
        elapsed_ms: _,
        timestamp: _,
    } = observation
    else {
        return None;
    };
    if !(warnings.is_empty()
        && rule == "success"
        && verdict.effect == Some(*effect)
        && is_bare_success(verdict))
    {
        return None;
    }
    match effect {
        Effect::None => Some(sections_with_effect!("none")),
        Effect::Applied => Some(sections_with_effect!("applied")),
        Effect::Unknown => None,
    }
}

fn is_bare_success(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict {
        status: Status::Ok,
        basis: Basis::Protocol,
        rule,
        message: None,
        next: None,
        conclusion: None,
        effect: _,
        retryable: Some(false),
        retry_after_s: None,
        code: None,
        evidence: None,
        details: None,
        excerpt: None,
        counts: None,
        cursor: None,
        warnings,
        carries_instructions: false,
    } if rule == "success" && warnings.is_empty())
}

#[cfg(test)]
mod tests {
    use toolsight_core::fit::{Presentation, present};
    use toolsight_core::{Body, Call, Stamp, Tool};

    use super::*;
    use crate::store::format::judgement;

    #[test]
    fn they_are_what_the_serialiser_writes() {
        for tool in [Tool::named("get").read_only(), Tool::named("add")] {
            let call = Call::new(tool, serde_json::json!({}));
            let mut verdict = Verdict::success().settle(&call);
            let observation =
                present(&Stamp::default(), &call, &verdict, &Body::of("1"), &Presentation::default());
            let written = judgement(&verdict, &observation).map(|json| String::from_utf8(json).unwrap());
            assert_eq!(sections(&verdict, &observation).unwrap(), written);
            verdict.evidence = Some("more".into());
            assert_eq!(sections(&verdict, &observation), None);
        }
    }
}
