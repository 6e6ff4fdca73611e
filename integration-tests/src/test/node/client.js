// Runs the scenario that its argument names, and prints what the server answered.
import { once } from 'node:events';
import pg from 'pg';

const INSERT = 'INSERT INTO orders (id, customer, amount, note) VALUES ($1, $2, $3, $4)';

const print = (value) => console.log(JSON.stringify(value));
const show = ({ command, rowCount, fields, rows }) => print([command, rowCount, fields.map((f) => f.name), rows]);

const scenarios = {
  async queries(db) {
    for (const id of [1, 2, 3]) {
      show(await db.query({ name: 'one', text: 'SELECT * FROM customers WHERE id = $1', values: [id] }));
    }
    show(await db.query('SELECT country, sum(balance) FROM customers WHERE id = ANY ($1) GROUP BY 1 ORDER BY 1', [[1, 2, 3]]));
    show(await db.query({ text: 'SELECT id, name FROM customers WHERE id < $1 ORDER BY id', values: [4], binary: true }));
    show(await db.query({ text: 'SELECT id FROM customers ORDER BY id', rows: 7 }));
    show(await db.query('UPDATE customers SET details = $1, photo = $2 WHERE id = $3 RETURNING *', [{ a: [1] }, Buffer.of(0, 255), 20]));
    (await db.query('SELECT 1 AS one; SELECT count(*) FROM customers')).forEach(show);
  },

  async transactions(db) {
    await db.query('BEGIN');
    await db.query(INSERT, [1, 1, 1, 'undone']);
    await db.query(INSERT, [2, 99, 1, 'undone']).catch((e) => print([e.code, e.message, e.schema, e.table, e.constraint]));
    await db.query('SELECT 1').catch((e) => print(e.code));
    show(await db.query('COMMIT'));
    show(await db.query("SELECT count(*) FROM orders WHERE note = 'undone'"));
  },

  async pool(db) {
    const pool = new pg.Pool({ max: 8 });
    await Promise.all(Array.from({ length: 200 }, (_, i) => pool.query(INSERT, [100 + i, 1 + (i % 20), 1 + i, 'pool'])));
    await pool.end();
    show(await db.query("SELECT count(*), sum(amount) FROM orders WHERE note = 'pool'"));
  },

  async notifications(db) {
    const other = new pg.Client();
    await other.connect();
    await db.query('LISTEN news');
    const [[notification]] = await Promise.all([once(db, 'notification'), other.query("NOTIFY news, 'hello'")]);
    print([notification.channel, notification.payload]);
    await other.end();
  },
};

const client = new pg.Client();
await client.connect();
await scenarios[process.argv[2]](client);
await client.end();
