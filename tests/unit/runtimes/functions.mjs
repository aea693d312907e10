// Functions that node_test.cpp samples.
import {existsSync} from 'node:fs';

const test = process.argv[2];
let kept = [];

function score(amount) {
  const [rate, fee] = [amount % 7, amount % 3];
  const größe = () => {
    let total = 0;
    for (let i = 0; i < 20000; i++) total = (total + i * rate + fee) | 0;
    return total;
  };
  return größe();
}

class Ledger {
  debit(amount) {
    kept.push({amount, text: 'entry ' + amount});
    if (kept.length > 2000) kept = [];
    return score(amount);
  }
}

const prices = {};
prices.定价 = function(amount) {
  return new Ledger().debit(amount);
};

// Each is compiled anew, and soon freed.
function make(number) {
  const locals = Array.from({length: number % 2 ? 80 : 3}, (_, i) => `v${i}`);
  const body = `let ${locals}; globalThis.keep = () => [${locals}]; return callee(${number});`;
  return new Function('callee', `return function made() { ${body} }`)(prices.定价);
}

function turn() {
  for (let number = 0; number < 200; number++) make(number)();
  if (existsSync(`/proc/${test}`)) setImmediate(turn);
}

console.log('ready');
turn();
