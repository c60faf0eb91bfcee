"""A Django application with Django's own login, sessions and CSRF protection. It prints its URL and serves for ever.

Usage: django_site.py DATABASE PASSWORD [unguarded]
"""

import secrets
import sys
from wsgiref.simple_server import make_server

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

DATABASE, PASSWORD, *FLAWS = sys.argv[1:]
TEMPLATES = {
    "registration/login.html": '<form method="post">{% csrf_token %}{{ form }}</form>',
    "home.html": '<p>Hello, {{ user }}</p><form method="post" action="/accounts/logout/">{% csrf_token %}</form>',
}
settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    LOGIN_REDIRECT_URL="/",
    LOGOUT_REDIRECT_URL="/accounts/login/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATABASE}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {
                "loaders": [("django.template.loaders.locmem.Loader", TEMPLATES)],
                "context_processors": ["django.contrib.auth.context_processors.auth"],
            },
        }
    ],
)
application = get_wsgi_application()


def routes():
    from django.contrib.auth.decorators import login_required
    from django.contrib.auth.models import Group
    from django.http import JsonResponse
    from django.shortcuts import get_object_or_404, render
    from django.urls import include, path

    def groups(request):
        group = Group.objects.create(name=request.POST["name"])
        return JsonResponse({"id": group.id, "name": group.name, "by": request.user.username}, status=201)

    def group(request, number):
        found = get_object_or_404(Group, id=number)
        if request.method == "DELETE":
            if "unguarded" not in FLAWS and not request.user.has_perm("auth.delete_group"):
                return JsonResponse({"error": "not allowed"}, status=403)
            Group.objects.filter(id=number).delete()
        return JsonResponse({"id": found.id, "name": found.name})

    return [
        path("", login_required(lambda request: render(request, "home.html"))),
        path("accounts/", include("django.contrib.auth.urls")),
        path("api/groups/", login_required(groups)),
        path("api/groups/<int:number>/", login_required(group)),
    ]


def seed():
    from django.contrib.auth.models import Permission, User

    call_command("migrate", verbosity=0, skip_checks=True)
    owner, _ = (User.objects.create_user(name, password=PASSWORD) for name in ("owner", "guest"))
    owner.user_permissions.add(Permission.objects.get(codename="delete_group"))


urlpatterns = routes()
seed()
server = make_server("127.0.0.1", 0, application)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
