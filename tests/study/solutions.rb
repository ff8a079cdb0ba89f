def gcd(a, b)
  a.gcd(b)
end

def reverse_words(text)
  text.split.reverse.join(" ")
end

def is_prime(n)
  n > 1 && (2...n).none? { |each| (n % each).zero? }
end

def balanced(text)
  shorter = text.gsub(/[^()\[\]]|\(\)|\[\]/, "")
  shorter == text ? text.empty? : balanced(shorter)
end

def encode(text)
  text.gsub(/(.)\1*/) { |run| "#{run.size}#{run[0]}" }
end

def max_sum(values)
  best = 0
  values.map { |value| best = [best + value, value].max }.max
end

def fewest_coins(coins, amount)
  return amount.zero? ? 0 : -1 if amount <= 0

  coins.map { |coin| fewest_coins(coins, amount - coin) + 1 }.select(&:positive?).min || -1
end

def edit_distance(a, b)
  return a.size + b.size if a.empty? || b.empty?

  changed = edit_distance(a[1..], b[1..]) + (a[0] == b[0] ? 0 : 1)
  [changed, edit_distance(a[1..], b) + 1, edit_distance(a, b[1..]) + 1].min
end
