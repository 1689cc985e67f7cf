use ring::rand::{SystemRandom, generate};

/// fastrand seeds itself from the clock, so commands that start within one of its ticks would choose the same names.
pub fn random() -> fastrand::Rng {
    let seed = generate(&SystemRandom::new()).expect("the system has a source of randomness");
    fastrand::Rng::with_seed(u64::from_ne_bytes(seed.expose()))
}

/// For choices that a user may want to repeat.
pub fn seeded(seed: u64) -> fastrand::Rng {
    fastrand::Rng::with_seed(seed)
}
