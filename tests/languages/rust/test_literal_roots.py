import pytest

from guardrail.languages import language_named


@pytest.mark.parametrize(
    ("code", "roots"),
    [
        ("use std::io; fn f() { io::stdin(); }", "std io"),
        ("use rand;", "rand"),
        ("pub use rand as random;", "rand"),
        ("use ::rand::Rng;", "rand"),
        ("use std::{io::{self, Read}, fs::File}; fn f() { a::b(); }", "std a"),
        ("use {rand, regex::{Regex, bytes::Match}, ::tokio};", "rand regex tokio"),
        ("extern crate libc as c;", "libc"),
        ("mod util {} fn f() { util::g(); }", "util"),
        ("fn f() { String::new(); u8::MAX; Vec::<u8>::new(); }", "String u8 Vec"),
        ("fn f() { x.parse::<u8>(); size_of::<u8>(); }", ""),
        ("fn f() { a::b::c(); ::d::e(); <T as g::H>::i::j(); }", "a d g"),
        ('#[tokio::main] fn f() { println!("{}", a::b::c()); }', "tokio a"),
        ("use crate::a; use self::b; use super::c; fn f() { Self::d(); }", ""),
        ('// use a::b;\n/* c::d */ fn f() { "e::f"; r#"g::h"#; }', ""),
        ("use r#async::x;", "async"),
        ("fn f<T>(t: T) -> impl Sized + use<T> { g(a, b) }", ""),
        ("use a::b;\nfn f() { c::d(", "a c"),
    ],
)
def test_takes_every_root_with_no_regard_for_scope(code, roots):
    assert language_named("rust").study().literal_roots(code) == set(roots.split())
