use std::sync::{Arc, Mutex};

use crate::mcp::{Message, Outbox, lock};

/// Where the answer to one request goes. A cancelled request drops it unused.
#[derive(Clone, Debug)]
pub(super) enum Responder {
    Single(Outbox),
    Batch(Arc<Batch>),
}

/// The answers to a batch, which leave as one array when its last request is done.
#[derive(Debug)]
pub(super) struct Batch {
    outbox: Outbox,
    answers: Mutex<Vec<Vec<u8>>>,
}

impl Responder {
    pub fn single(outbox: &Outbox) -> Self {
        Self::Single(outbox.clone())
    }

    pub fn batch(outbox: &Outbox) -> Self {
        Self::Batch(Arc::new(Batch { outbox: outbox.clone(), answers: Mutex::default() }))
    }

    pub fn send(self, answer: Message) {
        self.send_bytes(answer.into_bytes());
    }

    pub fn send_bytes(self, answer: Vec<u8>) {
        match self {
            Self::Single(outbox) => outbox.send(answer),
            Self::Batch(batch) => lock(&batch.answers).push(answer),
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let answers = lock(&self.answers);
        if !answers.is_empty() {
            self.outbox.send([b"[", &answers.join(&b',')[..], b"]"].concat());
        }
    }
}
