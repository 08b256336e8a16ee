// Compiled code, garbage and timers. It prints "fine" if the sum is right.

(async () => {
  let sum = 0;
  for (let round = 0; round < 300; round++) {
    const numbers = new Map();
    for (let n = 1; n <= 10000; n++) numbers.set(`key ${n}`, n);
    for (const n of numbers.values()) sum += n;
    await new Promise((resolve) => setTimeout(resolve));
  }
  if (sum === 300 * 50005000) console.log("fine");
})();
