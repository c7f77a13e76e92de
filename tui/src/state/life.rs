//! Everything that happened to one variable.

use collector::views::{Life, Subject};

use super::job::{Job, Source, blocks, play_block};

pub(crate) struct FollowedVariable {
    pub name: String,
    /// None until the job is done.
    pub life: Option<Life>,
    pub job: Job<Life>,
}

impl FollowedVariable {
    pub(crate) fn start(source: &Source, name: String, subject: Subject) -> Self {
        let mut life = Life::new(subject, &name);
        let job = Job::over(source, |stream, shared| {
            let (mut model, events) = (stream.model_before(0)?, stream.events());
            for block in blocks(events.clone()) {
                shared.progress(block.start - events.start, events.end - events.start)?;
                play_block(stream, &mut model, &block, |_, model, event| life.observe(model, stream.catalog(), event))?;
            }
            life.finish();
            Ok(life)
        });
        Self { name, life: None, job }
    }

    pub(crate) fn steps(&self) -> &[collector::views::LifeStep] {
        self.life.as_ref().map_or(&[], Life::steps)
    }
}
