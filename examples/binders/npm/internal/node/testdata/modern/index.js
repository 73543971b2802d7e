const greeting = await Promise.resolve("hello");

export default async (who) => `${greeting} ${who}`;

export async function* count(n) {
  for (let i = 0; i < n; i++) yield i;
}
