"""A Django application with generated ids and a unique e-mail address, and its tests.

With the argument "distribute", the only addition is one call for each table. libpq's environment names the server.
"""
import os
import sys
import unittest

import django
from django.apps import AppConfig
from django.conf import settings


class ShopConfig(AppConfig):
    name = "__main__"
    label = "shop"


settings.configure(
    INSTALLED_APPS=["__main__.ShopConfig"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}},
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    USE_TZ=True,
)
django.setup()

from django.db import IntegrityError, connection, models, transaction
from django.db.models import Count, F, ProtectedError
from django.test import TestCase


class Model(models.Model):
    class Meta:
        abstract = True
        app_label = "shop"


class Organization(Model):
    slug = models.SlugField(unique=True)


class Label(Model):
    name = models.CharField(max_length=20, unique=True)


class Member(Model):
    organization = models.ForeignKey(Organization, models.CASCADE)
    email = models.EmailField(unique=True)
    manager = models.ForeignKey("self", models.SET_NULL, null=True)
    login_count = models.IntegerField(default=0)


class Ticket(Model):
    organization = models.ForeignKey(Organization, models.CASCADE)
    author = models.ForeignKey(Member, models.PROTECT, related_name="tickets")
    labels = models.ManyToManyField(Label)


def setUpModule():
    with connection.schema_editor() as editor:
        for model in (Organization, Label, Member, Ticket):
            editor.create_model(model)
    if "distribute" in sys.argv:
        with connection.cursor() as cursor:
            cursor.execute("SET citus.shard_count = 4")
            cursor.execute("SELECT create_distributed_table('shop_organization', 'id')")
            cursor.execute("SELECT create_distributed_table('shop_member', 'organization_id')")
            cursor.execute("SELECT create_distributed_table('shop_ticket', 'organization_id')")


class ShopTest(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.organizations = Organization.objects.bulk_create(Organization(slug=f"org{n}") for n in range(4))
        cls.members = Member.objects.bulk_create(
            Member(organization=cls.organizations[n % 4], email=f"user{n}@example.com") for n in range(8)
        )
        cls.ticket = Ticket.objects.create(organization=cls.organizations[0], author=cls.members[1])

    def test_email_is_unique_across_organizations(self):
        for organization in self.organizations:
            with self.assertRaisesRegex(IntegrityError, "shop_member_email_key"), transaction.atomic():
                Member.objects.create(organization=organization, email="user0@example.com")

    def test_get_or_create_and_update_or_create_find_the_row(self):
        defaults = {"organization": self.organizations[3]}
        self.assertEqual(Member.objects.get_or_create(email="user0@example.com", defaults=defaults), (self.members[0], False))
        Member.objects.update_or_create(email="user1@example.com", defaults=defaults)
        self.assertEqual(Member.objects.get(pk=self.members[1].pk).organization, self.organizations[3])

    def test_bulk_create_ignores_conflicts(self):
        emails = ["user0@example.com", "new@example.com", "new@example.com"]
        rows = [Member(organization=self.organizations[n + 1], email=email) for n, email in enumerate(emails)]
        Member.objects.bulk_create(rows, ignore_conflicts=True)
        self.assertEqual(Member.objects.count(), 9)

    def test_annotate_groups_by_the_primary_key(self):
        counts = Member.objects.annotate(total=Count("tickets")).order_by("-total", "id")[:2]
        self.assertEqual([(row.email, row.total) for row in counts], [("user1@example.com", 1), ("user0@example.com", 0)])

    def test_updates_by_primary_key(self):
        Member.objects.filter(pk__in=[row.pk for row in self.members[:3]]).update(login_count=F("login_count") + 1)
        member = Member.objects.select_for_update().get(pk=self.members[0].pk)
        member.manager = self.members[1]
        member.save()
        self.assertEqual(Member.objects.select_related("manager").get(pk=member.pk).manager.login_count, 1)

    def test_foreign_keys_are_deferred_and_checked(self):
        with self.assertRaises(IntegrityError), transaction.atomic():
            Ticket.objects.create(organization=self.organizations[0], author_id=-1)
            connection.check_constraints()

    def test_a_local_table_refers_to_a_distributed_one(self):
        self.ticket.labels.add(Label.objects.create(name="urgent"))
        self.assertEqual(Ticket.objects.get(labels__name="urgent"), self.ticket)
        with connection.cursor() as cursor:
            constraints = connection.introspection.get_constraints(cursor, "shop_ticket_labels")
        self.assertIn(("shop_ticket", "id"), [constraint["foreign_key"] for constraint in constraints.values()])

    def test_deletes(self):
        with self.assertRaises(ProtectedError):
            self.members[1].delete()
        self.organizations[0].delete()
        self.assertEqual((Member.objects.count(), Ticket.objects.count()), (6, 0))

    def test_introspection_lists_only_the_models(self):
        expected = ["shop_label", "shop_member", "shop_organization", "shop_ticket", "shop_ticket_labels"]
        self.assertEqual(connection.introspection.table_names(), expected)


unittest.main(argv=sys.argv[:1])
