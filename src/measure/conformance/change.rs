//! How long a created, moved and deleted record takes to show.
//!
//! A cache would hide a change for a whole TTL. So the Service has many hostnames for one address, and each round of
//! questions takes a new one: what is measured is the server's own delay.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::cases::address_type;
use super::fixture::{Fixture, Member};
use super::routes::{Route, Routes};
use super::tally::Tally;
use super::want::{Case, Want};
use crate::model::Clause;

const SERVICE: &str = "changing";
/// The pauses grow with the time waited, so that these last for three waits of ten minutes.
const HOSTNAMES: usize = 270;
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const GRACE: Duration = Duration::from_secs(1);
const FIRST: u8 = 250;
const SECOND: u8 = 251;

pub struct Changes<'a> {
    fixture: &'a Fixture<'a>,
    zone: &'a str,
    within: Duration,
    used: usize,
    /// The routes on which the record showed. On the others, no change to it could.
    showing: Vec<Route>,
}

impl<'a> Changes<'a> {
    pub fn new(fixture: &'a Fixture<'a>, zone: &'a str, within: Duration) -> Self {
        Self { fixture, zone, within, used: 0, showing: Vec::new() }
    }

    pub async fn create(&mut self, routes: &mut Routes<'_>, tally: &mut Tally) -> Result<()> {
        let want = self.put(FIRST).await?;
        tally.skip(Clause::Created, "no server replies");
        self.showing = self.await_all(Clause::Created, want, routes.all.clone(), routes, tally).await?;
        Ok(())
    }

    pub async fn move_and_delete(&mut self, routes: &mut Routes<'_>, tally: &mut Tally) -> Result<()> {
        for clause in [Clause::Moved, Clause::Deleted] {
            tally.skip(clause, "the record never showed");
            let want = match clause {
                Clause::Moved => self.put(SECOND).await?,
                _ => self.fixture.delete(SERVICE).await.map(|()| Want::NxDomain)?,
            };
            self.await_all(clause, want, self.showing.clone(), routes, tally).await?;
        }
        Ok(())
    }

    async fn put(&self, number: u8) -> Result<Want> {
        let members = (0..HOSTNAMES).map(|index| Member::named(number, format!("h{index}"))).collect();
        self.fixture.put_headless(SERVICE, &[members]).await?;
        Ok(Want::exactly([self.fixture.address(self.fixture.primary(), number)]))
    }

    /// Returns the routes on which the change showed in time.
    async fn await_all(
        &mut self,
        clause: Clause,
        want: Want,
        mut waiting: Vec<Route>,
        routes: &mut Routes<'_>,
        tally: &mut Tally,
    ) -> Result<Vec<Route>> {
        let (start, mut results) = (Instant::now(), Vec::new());
        while !waiting.is_empty() {
            let name = self.fixture.name(&format!("h{}.{SERVICE}", self.used), self.zone);
            let case = Case::new(name, address_type(self.fixture.primary()), want.clone());
            self.used += 1;
            // Only a question that was sent after the limit can show that the limit was missed.
            let is_last = start.elapsed() >= self.within;
            if start.elapsed() > self.within + GRACE {
                tally.doubt(clause, "the last question could be sent only well after the limit".to_owned());
            }
            let heard = routes.ask(&waiting.iter().map(|route| (route, clause, &case)).collect::<Vec<_>>()).await?;
            for (route, heard) in std::mem::take(&mut waiting).into_iter().zip(heard) {
                let (is_right, mut seen) = case.judge(&heard);
                if is_right || is_last {
                    seen.expected += &format!(" within {}", humantime::format_duration(self.within));
                    seen.got += &format!(" after {} ms", start.elapsed().as_millis());
                    results.push((route, is_right, seen));
                } else {
                    waiting.push(route);
                }
            }
            if !waiting.is_empty() {
                let pause = SHORTEST_PAUSE.max(start.elapsed() / 10);
                tokio::time::sleep(pause.min(self.within.saturating_sub(start.elapsed()))).await;
            }
        }
        // The slowest comes first, and so is the one that is shown.
        for (route, is_right, seen) in results.iter().rev() {
            tally.note(clause, &route.place, *is_right, seen.clone());
        }
        Ok(results.into_iter().filter_map(|(route, is_right, _)| is_right.then_some(route)).collect())
    }
}
