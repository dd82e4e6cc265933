//! A server's schema may be sloppy or out of date, so the server has the last word when a model insists.

use toolsight_core::Call;
use toolsight_core::contract::ArgumentCheck;

use super::{Run, lock};

const HOW_TO_INSIST: &str = " If the schema is wrong, repeat this call unchanged and it will be sent.";
const SENT_AS_GIVEN: &str =
    "The arguments do not fit the tool's schema. They were sent as given, since you repeated them.";

impl Run {
    /// Waives a refusal that the model has had once, and a repair that the server has refused.
    pub(super) async fn allow_insistence(&self, call: &Call, mut check: ArgumentCheck) -> ArgumentCheck {
        if !check.is_advisory {
            return check;
        }
        if self.shared_store().is_some() && !self.is_conversation() {
            // If the other processes' calls cannot be read now, the model has to repeat once more.
            let _ = self.blocking(Self::lock_and_read).await;
        }
        let was_invalid = |call: &Call| lock(&self.0.gate.memory).repeats.was_invalid(call);
        let insists = match &check.repaired {
            // If the server refuses both forms, the repair was not at fault.
            Some(repaired) => {
                was_invalid(&Call::new(call.tool.clone(), repaired.clone())) && !was_invalid(call)
            }
            None => was_invalid(call),
        };
        if insists {
            return ArgumentCheck { warnings: vec![SENT_AS_GIVEN.to_owned()], ..ArgumentCheck::default() };
        }
        if let Some(refusal) = &mut check.refusal {
            refusal.next.get_or_insert_default().push_str(HOW_TO_INSIST);
        }
        check
    }
}
