"""Runs the scenario that its argument names, and prints what the server answered."""
import logging
import sys

import psycopg
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum

# Whether psycopg warns of an aborted pipeline depends on when the error reaches it.
logging.disable(logging.WARNING)

INSERT = "INSERT INTO orders (id, customer, amount, note) VALUES (%s, %s, %s, %s)"


def show_orders(db, note):
    print(db.execute("SELECT id, customer FROM orders WHERE note = %s ORDER BY id", [note]).fetchall())


def binary(db):
    # Ten rounds, since psycopg prepares a statement at its sixth use.
    for key in range(1, 11):
        for sql in [
            "SELECT id, name, balance, joined, tags, details, photo FROM customers WHERE id = %b",
            "SELECT country, avg(balance), max(joined) FROM customers WHERE id > %b GROUP BY 1 ORDER BY 1",
        ]:
            print(db.execute(sql, [key], binary=True).fetchall())
    print(db.execute("SELECT name FROM customers WHERE id = ANY (%b) ORDER BY id", [[1, 2, 3]]).fetchall())


def user_types(db):
    mood = EnumInfo.fetch(db, "mood")
    register_enum(mood, db)
    register_composite(CompositeInfo.fetch(db, "remark"), db)
    for rows in ["id = 3", "id < 4 ORDER BY id"]:
        print(db.execute("SELECT mood, moods, remark FROM customers WHERE " + rows, binary=True).fetchall())
    print(db.execute("SELECT count(*) FROM customers WHERE mood = ANY (%b)", [[mood.enum.sad]]).fetchall())
    db.execute("UPDATE customers SET moods = %b WHERE id = 20", [[mood.enum.glad, None]])
    print(db.execute("SELECT moods FROM customers WHERE id = 20").fetchall())


def pipeline(db):
    with db.pipeline() as batch:
        cursors = [db.execute("SELECT name FROM customers WHERE id = %s", [key]) for key in range(1, 21)]
        db.cursor().executemany(INSERT, [(key, key, 1, "pipeline") for key in range(1, 21)])
        batch.sync()
        print([cursor.fetchone() for cursor in cursors])
    try:
        with db.pipeline():
            for key, amount in [(1, 1), (2, 1), (3, 0), (4, 1)]:
                db.execute(INSERT, [100 + key, key, amount, "pipeline"])
    except psycopg.Error as error:
        print(error.sqlstate)
    show_orders(db, "pipeline")


def cursors(db):
    with db.transaction(), db.cursor("named", scrollable=True) as cursor:
        cursor.execute("SELECT id, name FROM customers WHERE id > %s ORDER BY id", [5])
        print(cursor.description[1].name, cursor.fetchmany(3))
        cursor.scroll(-2)
        print(list(cursor))
    with db.cursor("held", withhold=True, binary=True) as cursor:
        cursor.execute("SELECT id FROM customers ORDER BY id DESC")
        print(cursor.fetchmany(2), db.execute("SELECT count(*) FROM customers").fetchone(), cursor.fetchone())
    print(list(db.cursor().stream("SELECT id FROM customers ORDER BY id")))


def copy(db):
    for first, options in [(200, ""), (300, " (FORMAT binary)")]:
        with db.cursor().copy("COPY orders FROM STDIN" + options) as stream:
            stream.set_types(["int8", "int4", "int4", "text"])
            for key in range(1, 21):
                stream.write_row((first + key, key, key, "copy"))
    with db.cursor().copy("COPY orders (id, note) TO STDOUT (FORMAT binary)") as stream:
        stream.set_types(["int8", "text"])
        print(sorted(row for row in stream.rows() if row[1] == "copy"))


def transactions(db):
    with db.transaction():
        db.execute(INSERT, [401, 1, 1, "transactions"])
        try:
            with db.transaction():
                db.execute(INSERT, [402, 2, 1, "transactions"])
                db.execute(INSERT, [401, 1, 1, "transactions"])
        except psycopg.errors.UniqueViolation as error:
            found = error.diag
            print(found.message_primary, found.message_detail, found.schema_name, found.table_name)
        print(db.info.transaction_status)
    show_orders(db, "transactions")


def notifications(db):
    db.add_notice_handler(lambda notice: print(notice.severity, notice.message_primary))
    db.execute("DO $$ BEGIN RAISE WARNING 'look out'; END $$")
    db.execute("LISTEN news")
    with psycopg.connect() as other:
        other.execute("NOTIFY news, 'hello'")
    print(next(db.notifies()).payload)


with psycopg.connect(autocommit=True) as connection:
    globals()[sys.argv[1]](connection)
