use std::sync::Arc;

use anyhow::{Context, anyhow};
use clap::{Args, value_parser};
use toolsight::agent::{Agent, Model};
use toolsight::mcp::{Client, ClientOptions, Transport};
use toolsight::{Budget, RunOptions, Toolbox};

use crate::terminal::{block, remark};

const NO_MODEL: &str = "no model is named. Pass --model, or set TOOLSIGHT_MODEL:
  on this machine    install Ollama (https://ollama.com), run `ollama pull qwen3`, pass --model ollama:qwen3
  OpenAI             set OPENAI_API_KEY, pass --model openai:NAME
  Anthropic          set ANTHROPIC_API_KEY, pass --model anthropic:NAME
  Gemini             set GEMINI_API_KEY, pass --model gemini:NAME
  any other server   pass --model NAME --base-url URL, and set TOOLSIGHT_API_KEY if it needs a key";

/// Which model works as the agent, and within which limits.
#[derive(Debug, Args)]
#[command(next_help_heading = "Model")]
pub struct AgentOptions {
    /// The model. PROVIDER is ollama, openai, openai-responses, anthropic or gemini
    #[arg(long, env = "TOOLSIGHT_MODEL", value_name = "[PROVIDER:]NAME")]
    model: Option<String>,
    /// Where the model is served; with no PROVIDER, an OpenAI-compatible server
    #[arg(long, env = "TOOLSIGHT_BASE_URL", hide_env_values = true, value_name = "URL")]
    base_url: Option<String>,
    /// Use TOOL: and FINAL_ANSWER: lines, for a model with no tool calls of its own
    #[arg(long)]
    text_protocol: bool,
    /// The model's temperature; 0 makes runs most alike [default: the provider's]
    #[arg(long, value_name = "N", value_parser = temperature)]
    temperature: Option<f64>,
    /// Your own system prompt, which the observation instructions follow
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Ask for a Learned / Missing / Next note after each result, and check it
    #[arg(long)]
    notes: bool,
    /// The most replies that the model may give
    #[arg(long, value_name = "N", default_value_t = Agent::DEFAULT_MAX_STEPS as u32, value_parser = value_parser!(u32).range(1..))]
    max_steps: u32,
    /// The most tokens that all requests and replies may take together
    #[arg(long, value_name = "N", default_value_t = Agent::DEFAULT_MAX_TOKENS, value_parser = value_parser!(u64).range(1..))]
    max_tokens: u64,
    /// How many tokens the model's context holds [default: 100000, or 4096 for Ollama]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(512..))]
    context: Option<u32>,
}

impl AgentOptions {
    pub fn resolve(&self) -> anyhow::Result<Agent> {
        let name = self.model.as_deref().filter(|name| !name.is_empty()).context(NO_MODEL)?;
        let mut model = Model::from_env(name, self.base_url.as_deref().filter(|url| !url.is_empty()))?;
        model.text_protocol = self.text_protocol;
        model.temperature = self.temperature;
        model.context_tokens = self.context.map_or(model.context_tokens, |tokens| tokens as usize);
        Ok(Agent {
            model,
            system: self.system.clone().unwrap_or_default(),
            notes: self.notes,
            max_steps: self.max_steps as usize,
            max_tokens: self.max_tokens,
        })
    }
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=2.0).contains(value)).ok_or("give a number from 0 to 2")
}

/// The tools of the config, of its servers and of `server`, for one run of an agent.
pub async fn toolbox(
    agent: &Agent,
    mut options: RunOptions,
    server: Option<Arc<dyn Transport>>,
) -> anyhow::Result<Toolbox> {
    // By default, no one observation may crowd out the rest of a small context.
    let share = agent.model.context_tokens / 3;
    if share < Budget::MOST_AUTO_TOKENS {
        Arc::make_mut(&mut options.config).budget.get_or_insert(Budget::Tokens(share));
    }
    let mut toolbox = Toolbox::with_options(options)?;
    toolbox
        .start_servers()
        .await
        .iter()
        .for_each(|failure| remark(format_args!("warning: {}", block(failure))));
    if let Some(server) = server {
        let secrets = toolbox.run().secrets();
        server.add_secrets_to(secrets);
        let options = ClientOptions { elicitor: crate::form::at_terminal(), ..ClientOptions::default() };
        let client = Client::connect_with(server, options).await;
        let client =
            client.map_err(|error| anyhow!("cannot use the server: {}", secrets.redact(&error.0)))?;
        toolbox.run().name_server(client.server_name());
        toolbox.add_server(client)?;
    }
    Ok(toolbox)
}
