//! Keeps the output of a user's command in a file, less any keys and tokens in it.

use std::fs::File;
use std::io::{BufRead, BufReader, PipeWriter, Read, Write};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::oneshot;

use crate::model::secret::KeyFilter;

const LONGEST_LINE: u64 = 1 << 20;

pub struct Transcript(oneshot::Receiver<()>);

impl Transcript {
    /// Also returns what the command is to write to.
    pub fn start(mut file: File) -> Result<(Self, PipeWriter)> {
        let ((reader, writer), (done, ended)) = (std::io::pipe()?, oneshot::channel());
        std::thread::spawn(move || {
            let (mut reader, mut filter, mut line) = (BufReader::new(reader), KeyFilter::default(), Vec::new());
            while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                // The run notices a full disk by itself. The command must not hang on it.
                file.write_all(filter.line(&String::from_utf8_lossy(&line)).as_bytes()).ok();
                line.clear();
            }
            done.send(())
        });
        Ok((Self(ended), writer))
    }

    /// Waits for the last lines of a command that has ended. A daemon that it started may hold the pipe for good.
    pub async fn settle(self) {
        tokio::time::timeout(Duration::from_secs(2), self.0).await.ok();
    }
}
