function gcd(a, b) {
  return b ? gcd(b, a % b) : a;
}

function reverseWords(text) {
  return text.trim().split(/\s+/).reverse().join(" ");
}

function isPrime(n) {
  for (let each = 2; each < n; each++) if (n % each === 0) return false;
  return n > 1;
}

function balanced(text) {
  const shorter = text.replace(/[^()[\]]|\(\)|\[\]/g, "");
  return shorter === text ? !text : balanced(shorter);
}

function encode(text) {
  return text.replace(/(.)\1*/g, (run, letter) => run.length + letter);
}

function maxSum(values) {
  let best = 0;
  return Math.max(...values.map((value) => (best = Math.max(best + value, value))));
}

function fewestCoins(coins, amount) {
  if (amount <= 0) return amount ? -1 : 0;
  const rests = coins.map((coin) => fewestCoins(coins, amount - coin)).filter((rest) => rest >= 0);
  return rests.length ? Math.min(...rests) + 1 : -1;
}

function editDistance(a, b) {
  if (!a || !b) return a.length + b.length;
  const changed = editDistance(a.slice(1), b.slice(1)) + Number(a[0] !== b[0]);
  return Math.min(changed, editDistance(a.slice(1), b) + 1, editDistance(a, b.slice(1)) + 1);
}
