// Calls functions with JSON arguments, inside the sandbox. gates/_runs.py has the protocol.
// The function's own signature chooses how each argument is read.
mod guardrail_driver {
    use std::collections::*;
    use std::{iter::Peekable, panic, str::Chars, sync::Mutex};

    #[derive(Clone)]
    pub enum Json { Word(String), Text(String), List(Vec<Json>), Map(Vec<(Json, Json)>) }

    fn parse(text: &mut Peekable<Chars>) -> Json {
        let skip = |text: &mut Peekable<Chars>| while text.next_if(|c| " ,:".contains(*c)).is_some() {};
        let first = text.next().unwrap();
        if first == '[' || first == '{' {
            let mut items = Vec::new();
            while { skip(text); text.next_if(|c| "]}".contains(*c)).is_none() } {
                items.push(parse(text));
            }
            if first == '[' { return Json::List(items); }
            return Json::Map(items.chunks(2).map(|e| (e[0].clone(), e[1].clone())).collect());
        }
        if first != '"' {
            let rest = std::iter::from_fn(|| text.next_if(|c| !" ,]}".contains(*c)));
            return Json::Word(std::iter::once(first).chain(rest).collect());
        }
        let mut units = Vec::new();
        loop {
            units.push(match text.next().unwrap() {
                '"' => return Json::Text(String::from_utf16_lossy(&units)),
                '\\' => match text.next().unwrap() {
                    'u' => u16::from_str_radix(&text.take(4).collect::<String>(), 16).unwrap(),
                    'n' => 10, 'r' => 13, 't' => 9, 'b' => 8, 'f' => 12,
                    other => other as u16,
                },
                other => other as u16,
            });
        }
    }

    pub trait Argument: Sized { fn read(json: &Json) -> Option<Self>; }
    pub trait Returned { fn json(&self) -> String; }

    fn items<T: Argument, C: std::iter::FromIterator<T>>(json: &Json) -> Option<C> {
        match json { Json::List(items) => items.iter().map(T::read).collect(), _ => None }
    }
    fn list<'a, T: Returned + 'a>(items: impl IntoIterator<Item = &'a T>) -> String {
        format!("[{}]", items.into_iter().map(T::json).collect::<Vec<_>>().join(","))
    }

    macro_rules! scalars { ($kind:ident: $($t:ty)*) => {$(
        impl Argument for $t {
            fn read(json: &Json) -> Option<Self> {
                match json { Json::$kind(text) => text.parse().ok(), _ => None }
            }
        }
    )*} }
    scalars!(Word: bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
    scalars!(Text: String char);
    macro_rules! printed { ($($t:ty)*) => {$(
        impl Returned for $t { fn json(&self) -> String { format!("{:?}", self).replace("inf", "Infinity") } }
    )*} }
    printed!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
    impl Returned for str {
        fn json(&self) -> String {
            format!("\"{}\"", self.encode_utf16().map(|u| format!("\\u{:04x}", u)).collect::<String>())
        }
    }
    impl Returned for String { fn json(&self) -> String { self.as_str().json() } }
    impl Returned for char { fn json(&self) -> String { self.to_string().json() } }
    impl Returned for () { fn json(&self) -> String { "null".into() } }

    impl Argument for &str { fn read(json: &Json) -> Option<Self> { <&String>::read(json).map(|e| &**e) } }
    impl<T: Argument> Argument for &T { fn read(json: &Json) -> Option<Self> { <&mut T>::read(json).map(|e| &*e) } }
    impl<T: Argument> Argument for &mut T { fn read(json: &Json) -> Option<Self> { T::read(json).map(|e| Box::leak(Box::new(e))) } }
    impl<T: Argument> Argument for &[T] { fn read(json: &Json) -> Option<Self> { Vec::read(json).map(|e| &*e.leak()) } }
    impl<T: Argument> Argument for &mut [T] { fn read(json: &Json) -> Option<Self> { Vec::read(json).map(Vec::leak) } }
    impl<T: Argument> Argument for Vec<T> { fn read(json: &Json) -> Option<Self> { items(json) } }
    impl<T: Argument> Argument for Option<T> {
        fn read(json: &Json) -> Option<Self> {
            match json { Json::Word(word) if word == "null" => Some(None), _ => T::read(json).map(Some) }
        }
    }
    impl<T: Returned + ?Sized> Returned for &T { fn json(&self) -> String { (**self).json() } }
    impl<T: Returned> Returned for [T] { fn json(&self) -> String { list(self) } }
    impl<T: Returned, const N: usize> Returned for [T; N] { fn json(&self) -> String { list(self) } }
    impl<T: Returned> Returned for Vec<T> { fn json(&self) -> String { list(self) } }
    impl<T: Returned> Returned for VecDeque<T> { fn json(&self) -> String { list(self) } }
    impl<T: Returned> Returned for Option<T> {
        fn json(&self) -> String { self.as_ref().map_or("null".into(), T::json) }
    }
    impl<T: Returned, E: std::fmt::Debug> Returned for Result<T, E> {
        fn json(&self) -> String { self.as_ref().expect("it returned an error").json() }
    }

    macro_rules! collections { ($($map:ident $set:ident)*) => {$(
        impl<T: Argument + Ord + std::hash::Hash> Argument for $set<T> { fn read(json: &Json) -> Option<Self> { items(json) } }
        impl<T: Returned + Ord> Returned for $set<T> { fn json(&self) -> String { list(self.iter().collect::<BTreeSet<_>>()) } }
        impl<K: Argument + Ord + std::hash::Hash, V: Argument> Argument for $map<K, V> {
            fn read(json: &Json) -> Option<Self> {
                let key = |json: &Json| K::read(json).or_else(|| K::read(&Json::Word(String::read(json)?)));
                match json { Json::Map(pairs) => pairs.iter().map(|(k, v)| key(k).zip(V::read(v))).collect(), _ => None }
            }
        }
        impl<K: ToString, V: Returned> Returned for $map<K, V> {
            fn json(&self) -> String {
                let pairs = self.iter().map(|(k, v)| format!("{}:{}", k.to_string().json(), v.json()));
                format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
            }
        }
    )*} }
    collections!(HashMap HashSet BTreeMap BTreeSet);

    macro_rules! tuples { ($($length:literal: $($t:ident $n:tt)*;)*) => {$(
        impl<$($t: Argument),*> Argument for ($($t,)*) {
            fn read(json: &Json) -> Option<Self> {
                match json { Json::List(e) if e.len() == $length => Some(($($t::read(&e[$n])?,)*)), _ => None }
            }
        }
        impl<$($t: Returned),*> Returned for ($($t,)*) {
            fn json(&self) -> String { format!("[{}]", [$(self.$n.json()),*].join(",")) }
        }
    )*} }
    tuples!(2: A 0 B 1; 3: A 0 B 1 C 2; 4: A 0 B 1 C 2 D 3;);

    static PANIC: Mutex<String> = Mutex::new(String::new());

    /// `call` gives the result as JSON, or nothing if the arguments do not fit.
    pub fn drive(call: fn(&str, &[Json]) -> Option<String>) {
        let file = std::env::var("GUARDRAIL_REQUEST").unwrap();
        let request = parse(&mut std::fs::read_to_string(&file).unwrap().chars().peekable());
        std::fs::remove_file(file).unwrap();
        let Json::Map(fields) = request else { unreachable!() };
        let field = |name: &str| &fields.iter().find(|e| String::read(&e.0).unwrap() == name).unwrap().1;
        let mark = String::read(field("mark")).unwrap();
        let skipped = HashSet::<String>::read(field("skip")).unwrap();
        panic::set_hook(Box::new(|info| *PANIC.lock().unwrap() = info.to_string()));
        let Json::List(calls) = field("calls") else { unreachable!() };
        for each in calls {
            let Json::List(parts) = each else { unreachable!() };
            let Json::List(arguments) = &parts[2] else { unreachable!() };
            let (name, function) = (String::read(&parts[0]).unwrap(), String::read(&parts[1]).unwrap());
            if skipped.contains(&name) { continue; }
            std::println!("{}{{\"start\":\"{}\"}}", mark, name);
            let result = match panic::catch_unwind(|| call(&function, arguments)) {
                Ok(Some(value)) => format!("\"value\":{}", value),
                Ok(None) => r#""status":"unknown","problem":"has arguments that do not fit the function's types""#.into(),
                Err(_) => {
                    let said = PANIC.lock().unwrap();
                    let error = format!("panic: {}", said.split_once('\n').map_or("", |e| e.1));
                    format!("\"error\":{},\"trace\":{}", error.json(), said.json())
                }
            };
            std::println!("{}{{\"end\":\"{}\",{}}}", mark, name, result);
        }
        std::println!("{}{{\"done\":true}}", mark);
    }
}
