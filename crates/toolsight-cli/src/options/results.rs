use clap::{Args, ValueEnum};
use toolsight::mcp::{ReadBy, RelayOptions};

/// In what form a client gets a server's results.
#[derive(Debug, Args)]
pub struct ResultOptions {
    /// Who reads the results [default: known from the client's name]
    #[arg(long, value_name = "WHO", conflicts_with = "keep_structured")]
    read_by: Option<Reader>,
    /// Keep outputSchema and structuredContent beside the observation, whatever the client
    #[arg(long)]
    keep_structured: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Reader {
    /// Give the observation alone, with no structuredContent that could hide it
    Model,
    /// Give the server's own result, and after it what toolsight has to say
    Program,
}

impl ResultOptions {
    pub fn for_relay(&self, name: Option<String>) -> RelayOptions {
        let read_by = self.read_by.map(|reader| match reader {
            Reader::Model => ReadBy::Model,
            Reader::Program => ReadBy::Program,
        });
        RelayOptions { name, keep_structured: self.keep_structured, read_by }
    }
}
