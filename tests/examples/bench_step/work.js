// Work for node: objects, maps, strings, sorting and JSON.

let state = 1;
const next = () => (state = (Math.imul(state, 1103515245) + 12345) >>> 1);

let total = 0;
for (let round = 0; round < Number(process.argv[2]); round++) {
  const orders = Array.from({ length: 5000 }, (_, id) => ({ id, item: `item ${next() % 997}`, price: next() % 100 }));
  const sums = new Map();
  for (const order of JSON.parse(JSON.stringify(orders))) {
    sums.set(order.item, (sums.get(order.item) ?? 0) + order.price);
  }
  orders.sort((a, b) => a.price - b.price || a.id - b.id);
  total += sums.size + orders.filter((order) => /7$/.test(order.item)).length;
}
console.log(total);
