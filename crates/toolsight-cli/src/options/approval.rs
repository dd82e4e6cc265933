//! Asks the person at the terminal, for rules with `ask = true`.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use tokio::sync::{Mutex, oneshot};
use toolsight::{Approver, Question};

/// The read of a line that has begun. It cannot be stopped, so the next question takes it over.
type Reading = Option<oneshot::Receiver<Option<String>>>;

/// Input that is piped in may be a model's, so only a terminal is asked.
pub fn at_terminal() -> Approver {
    let reading = Arc::new(Mutex::new(None));
    Approver::new(move |question| {
        let reading = reading.clone();
        async move {
            (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(())?;
            ask(&question, &mut *reading.lock().await).await
        }
    })
}

async fn ask(question: &Question, reading: &mut Reading) -> Option<bool> {
    // A line that was typed too late for one question does not answer the next.
    reading.take_if(|line| line.try_recv().is_ok());
    write!(io::stderr(), "{question}\nAllow it? [y/N] ").ok()?;
    let line = reading.get_or_insert_with(|| {
        let (sender, line) = oneshot::channel();
        std::thread::spawn(|| sender.send(io::stdin().lines().next().and_then(Result::ok)));
        line
    });
    let line = line.await;
    *reading = None;
    Some(matches!(&*line.ok()??.trim().to_lowercase(), "y" | "yes"))
}
