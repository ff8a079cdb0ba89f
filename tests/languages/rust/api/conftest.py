"""A small family of crates with a past. The tests share its builds."""

import pytest

from tests.support.needs import program
from tests.support.registry import Registry

CORE = """
mod inner {
    /// Something with a [`Voice`](crate::Voice). More words.
    pub trait Speak {
        fn speak(&self) -> String;
        fn speak_twice(&self) -> String { self.speak().repeat(2) }
    }
}
pub use inner::Speak;
pub struct Voice { pub pitch: u8, secret: u8 }
"""
FIRST = """
pub fn hi() {}
pub struct Greeter;
"""
SECOND = """
#[deprecated(since = "0.2.0", note = "renamed to `hallo`")]
pub fn hi() {}
pub fn hallo() {}
#[deprecated(since = "0.2.0", note = "Replaced with `Host`")]
pub type Greeter = Host;
pub struct Host;
impl Host {
    pub fn new() -> Self { Host }
    /// Deprecated, replaced with [`Host::title`]
    #[doc(hidden)]
    pub fn with_name(self) -> Self { self }
    pub fn title(self) -> Self { self }
    pub fn finish(self) -> Card { Card }
}
pub struct Card;
impl Card {
    #[doc = "A long text,
which begins a line at the margin."]
    pub fn value_of(&self) {}
    pub fn is_blank(&self) {}
}
pub mod styles {
    pub struct Formal;
    pub struct Casual;
}
pub trait Chant: Iterator + Sized {
    #[deprecated(note = "Use .recite() instead")]
    fn drone(self) {}
    fn recite(self) {}
}
impl<I: Iterator> Chant for I {}
"""
THIRD = """
pub use greet_core::*;
/// Says it.
pub fn salute() {}
pub fn hello_world() {}
pub fn hello_moon() {}
pub fn wave() {}
#[deprecated(since = "0.3.0", note = "use `wave`")]
pub fn waves_at() {}
#[doc(hidden)]
pub fn wave_secretly() {}
pub struct Host;
impl Host {
    pub fn new() -> Self { Host }
    pub fn title(self) -> Self { self }
    pub fn finish(self) -> Card { Card }
    pub fn invite<'a, T: Clone + ?Sized, const N: usize>(
        &'a mut self, all: &'a [(T,); N], each: impl Fn(u8) -> u8,
    ) -> Box<dyn Iterator<Item = u8> + Send> where T: Sized { todo!() }
    #[cfg(feature = "loud")]
    pub fn shout(&self) {}
}
impl Speak for Host { fn speak(&self) -> String { String::new() } }
impl From<Card> for Host { fn from(_: Card) -> Self { Host } }
pub struct Card;
impl Card {
    #[doc(alias = "value_of")]
    pub fn get_one(&self) {}
    pub fn stamp(&self) {}
}
pub struct Holder<T>(pub T);
impl Holder<u8> { pub fn open_byte(&self) {} }
impl Holder<char> { pub fn open_char(&self) {} }
pub mod manners {
    pub struct Formal;
    pub struct Casual;
}
pub trait Chant: Iterator + Sized {
    fn recite(self) {}
}
impl<I: Iterator> Chant for I {}
macro_rules! cfg_choir {
    ($($item:item)*) => { $(
        #[cfg(feature = "choir")]
        $item
    )* }
}
cfg_choir! {
    pub mod choir {
        pub struct Tenor;
    }
}
"""
CHANGES = "# 0.3.0\n\n- Rename `hallo` to `salute`, and `Pen` to `Card`\n"


@pytest.fixture(scope="package")
def _published(tmp_path_factory):
    with Registry() as registry:
        registry.publish("greet-core", source=CORE)
        registry.publish("greet", "0.1.0", source=FIRST)
        registry.publish("greet", "0.2.0", source=SECOND)
        registry.publish(
            "greet",
            "0.3.0",
            source=THIRD,
            features={"loud": [], "choir": [], "_inner": []},
            dependencies={"greet-core": "1"},
            files={"CHANGELOG.md": CHANGES},
        )
        folder = tmp_path_factory.mktemp("api")
        (folder / "crates.txt").write_text("greet\ngreet-core\nbroken\nnovel\nslow\n")
        registry.cargo_home(folder / "cargo")
        yield registry, folder


@pytest.fixture(autouse=True)
def registry(_published, _own_state, monkeypatch):
    program("cargo")
    registry, folder = _published
    monkeypatch.setenv("CARGO_HOME", str(folder / "cargo"))
    monkeypatch.setenv("GUARDRAIL_HOME", str(folder / "home"))
    monkeypatch.setenv("GUARDRAIL_INVENTORY", str(folder / "crates.txt"))
    monkeypatch.setenv("GUARDRAIL_GATE_TIMEOUT", "600")
    monkeypatch.delenv("GUARDRAIL_OFFLINE")
    registry.requests.clear()
    return registry
