// An answer to each shipped task that has tests, to show that those tests can be passed.
use std::collections::HashSet;

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn reverse_words(text: &str) -> String {
    text.split_whitespace().rev().collect::<Vec<_>>().join(" ")
}

fn is_prime(n: u64) -> bool {
    n > 1 && (2..n).all(|divisor| n % divisor != 0)
}

fn count_vowels(text: &str) -> usize {
    text.chars().filter(|c| "aeiouAEIOU".contains(*c)).count()
}

fn count_distinct(values: &[i32]) -> usize {
    values.iter().collect::<HashSet<_>>().len()
}

fn balanced(text: &str) -> bool {
    let mut awaited = Vec::new();
    for c in text.chars() {
        match c {
            '(' => awaited.push(')'),
            '[' => awaited.push(']'),
            ')' | ']' if awaited.pop() != Some(c) => return false,
            _ => {}
        }
    }
    awaited.is_empty()
}

fn fibonacci(n: u32) -> u64 {
    (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0
}

fn is_palindrome(text: &str) -> bool {
    let lower = text.to_lowercase();
    lower.chars().eq(lower.chars().rev())
}

fn largest(values: &[i32], k: usize) -> Vec<i32> {
    let mut sorted = values.to_vec();
    sorted.sort();
    sorted.into_iter().rev().take(k).collect()
}

fn encode(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    chars.chunk_by(|a, b| a == b).map(|run| format!("{}{}", run.len(), run[0])).collect()
}

fn merge(mut ranges: Vec<(i32, i32)>) -> Vec<(i32, i32)> {
    ranges.sort();
    let mut merged: Vec<(i32, i32)> = Vec::new();
    for (start, end) in ranges {
        match merged.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => merged.push((start, end)),
        }
    }
    merged
}

fn edit_distance(a: &str, b: &str) -> usize {
    let (mut left, mut right) = (a.chars(), b.chars());
    let (Some(x), Some(y)) = (left.next(), right.next()) else {
        return a.chars().count() + b.chars().count();
    };
    let swap = edit_distance(left.as_str(), right.as_str()) + usize::from(x != y);
    swap.min(1 + edit_distance(left.as_str(), b)).min(1 + edit_distance(a, right.as_str()))
}

fn max_sum(values: &[i64]) -> i64 {
    let runs = (1..=values.len()).flat_map(|length| values.windows(length));
    runs.map(|run| run.iter().sum()).max().unwrap()
}

fn roman(n: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut numerals = values.into_iter().zip("M CM D CD C XC L XL X IX V IV I".split(' '));
    match numerals.find(|(value, _)| *value <= n) {
        Some((value, letters)) => format!("{letters}{}", roman(n - value)),
        None => String::new(),
    }
}

fn fewest_coins(coins: &[u32], amount: u32) -> Option<u32> {
    if amount == 0 {
        return Some(0);
    }
    let rests = coins.iter().filter_map(|coin| fewest_coins(coins, amount.checked_sub(*coin)?));
    rests.min().map(|rest| rest + 1)
}

fn distance(nodes: usize, edges: &[(usize, usize, u64)], from: usize, to: usize) -> Option<u64> {
    if from == to {
        return Some(0);
    }
    let fewer = nodes.checked_sub(1)?;
    let leaving = edges.iter().filter(|edge| edge.0 == from);
    leaving.filter_map(|edge| Some(edge.2 + distance(fewer, edges, edge.1, to)?)).min()
}

fn has_cycle(nodes: usize, edges: &[(usize, usize)]) -> bool {
    let weighted: Vec<_> = edges.iter().map(|&(from, to)| (from, to, 1)).collect();
    edges.iter().any(|&(from, to)| distance(nodes, &weighted, to, from).is_some())
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}
