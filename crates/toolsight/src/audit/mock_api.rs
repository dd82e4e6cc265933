//! Shows what the model is told when a declared HTTP tool's service misbehaves. The requests go to a
//! stand-in on loopback, without credentials, and never to the service.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use toolsight_core::config::Config;
use toolsight_core::{Call, Status};

use super::caller::unguarded;
use super::finding_kind::{FindingKind, Remark};
use super::made_up::{self, Variant};
use super::parameter::Parameter;
use super::report::{Inspection, Rehearsal};
use super::sample::{Purpose, Sample};
use crate::backends::declared::DeclaredTool;
use crate::{Observed, Run, RunOptions};

/// The stand-in never ends a stall, so there is no need to wait out the real deadline.
const STALL: Duration = Duration::from_millis(500);
const ANSWER_PATIENCE: Duration = Duration::from_secs(10);

struct Situation {
    name: &'static str,
    /// The status with any further headers, and the body. A stall has none.
    answer: Option<(&'static str, &'static str)>,
}

const WRONG_SHAPE: &str = "wrong shape";
const SITUATIONS: [Situation; 7] = [
    Situation { name: "401", answer: Some(("401 Unauthorized", r#"{"error":"Unauthorized"}"#)) },
    Situation { name: "403", answer: Some(("403 Forbidden", r#"{"error":"Forbidden"}"#)) },
    Situation { name: "404", answer: Some(("404 Not Found", r#"{"error":"Not Found"}"#)) },
    Situation {
        name: "429",
        answer: Some(("429 Too Many Requests\r\nRetry-After: 30", r#"{"error":"Too Many Requests"}"#)),
    },
    Situation {
        name: "500",
        answer: Some(("500 Internal Server Error", r#"{"error":"Internal Server Error"}"#)),
    },
    Situation { name: "stall", answer: None },
    Situation { name: WRONG_SHAPE, answer: Some(("200 OK", r#"{"unexpected":"shape"}"#)) },
];

/// Adds the rehearsals of a declared HTTP tool to its inspection. Any other tool has none.
pub(super) async fn rehearse(config: &Arc<Config>, inspection: &mut Inspection) {
    let name = inspection.tool.tool.clone();
    for situation in SITUATIONS.iter().filter(|_| config.tool(&name).http.is_some()) {
        let (call, Observed { observation, response }) = match situation.stage(config, &name).await {
            Ok(staged) => staged,
            Err(error) => {
                return inspection.tool.notes.push(format!("The stand-in could not be used: {error}."));
            }
        };
        if let Some(remark) = situation.judge(observation.status) {
            let sample = Sample::new(config, Purpose::Rehearsed(situation.name), call, response.into());
            inspection.record(remark, &sample, false);
        }
        inspection.tool.stand_in.push(Rehearsal {
            situation: situation.name,
            status: observation.status,
            message: observation.message,
            told: observation.text,
        });
    }
}

impl Situation {
    async fn stage(&self, config: &Config, name: &str) -> io::Result<(Call, Observed)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut config = Config { rules: Vec::new(), ..unguarded(config) };
        let own = config.tools.entry(name.to_owned()).or_default();
        own.timeout = Some(if self.answer.is_some() { ANSWER_PATIENCE } else { STALL });
        let example = own.examples.first().cloned();
        let tool = DeclaredTool::aimed_at(&config, name, listener.local_addr()?);
        let tool = tool.ok_or_else(|| io::Error::other("the URL's host cannot be replaced"))?;
        let made_up = made_up::arguments(&Parameter::all(tool.tool()), Variant::First).ok();
        let arguments = example.or(made_up.map(|arguments| serde_json::Value::from(arguments).into()));
        let arguments = arguments.ok_or_else(|| io::Error::other("it needs `examples`"))?;
        let call = Call::new(tool.tool().clone(), arguments);
        let run = Run::new(RunOptions { config: config.into(), ..RunOptions::default() });
        tokio::select! {
            Ok(observed) = run.call(&tool, call.clone()) => Ok((Call::new(call.tool, observed.observation.arguments.clone()), observed)),
            Err(error) = self.serve(&listener) => Err(error),
        }
    }

    /// Answers one request, and reads on until the client is done.
    async fn serve(&self, listener: &TcpListener) -> io::Result<()> {
        let (mut stream, _) = listener.accept().await?;
        stream.read_u8().await?;
        if let Some((status, body)) = self.answer {
            let headers = format!(
                "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close",
                body.len()
            );
            stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes()).await?;
        }
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
        Ok(())
    }

    fn judge(&self, told: Status) -> Option<Remark> {
        let said = format!("When its service answers {}, the model is told {told}.", self.name);
        match (self.name, told) {
            (WRONG_SHAPE, Status::Ok) => {
                Some(FindingKind::UNCHECKED_SHAPE.says("A result of the wrong shape passes as ok."))
            }
            (WRONG_SHAPE, _) | ("404", Status::NotFound | Status::Empty) => None,
            // Services that hide what one may not see make this mapping a fair one.
            ("403", Status::NotFound) => None,
            (_, Status::NotFound | Status::Empty) => Some(FindingKind::SAME_ANSWER.says(said)),
            _ => told.is_ok().then(|| FindingKind::UNFLAGGED_FAILURE.says(said)),
        }
    }
}
