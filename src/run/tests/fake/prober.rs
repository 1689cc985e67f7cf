//! A stand-in for the probes. It makes up its samples at the end: right answers, but for time-outs on [`WORKER`].

use anyhow::Result;
use async_trait::async_trait;

use super::world::{CONTROL_PLANE, WORKER, World};
use crate::history::{Reply, SegmentWriter, Stream, segment_name};
use crate::measure::Recorder;
use crate::measure::probes::Prober;
use crate::model::{Answer, SECOND, now};

pub struct FakeProber {
    pub world: World,
    pub recorder: Recorder,
}

#[async_trait(?Send)]
impl Prober for FakeProber {
    async fn start(&self) -> Result<()> {
        self.world.act("start the probes", |_| ()).await?;
        let stream = |node| Stream { baseline: node != WORKER, ..Stream::for_tests(node, "name") };
        self.recorder
            .amend(|history| (history.start, history.streams) = (now(), [CONTROL_PLANE, WORKER].map(stream).into()));
        Ok(())
    }

    async fn await_last_samples(&self, _: bool) {}

    async fn collect(&self) -> Result<()> {
        self.world.act("collect", |_| ()).await?;
        let (history, store) = (self.recorder.history(), self.recorder.store()?);
        for stream in &history.streams {
            let (first, answer) = (history.start - 3 * SECOND, Answer::Records(vec!["10.0.0.1".to_owned()]));
            let (latency, reply) =
                if stream.node == WORKER { (SECOND, Reply::Timeout) } else { (300, Reply::Answer((answer, 5))) };
            let mut segment = SegmentWriter::new("10.96.0.10:53".parse()?, first);
            for sent in (first..now() + SECOND).step_by(stream.spec.interval.micros() as usize) {
                segment.sample(sent, latency, reply.clone());
            }
            store
                .write(store.samples_dir(&stream.node).join(segment_name(&stream.spec.key, first)), &segment.buffer)?;
        }
        Ok(())
    }
}
