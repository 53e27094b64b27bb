"""Start Debian's browsers so that they speak to 127.0.0.1 and to nothing else."""

import os
import shutil

PROGRAMS = {"chromium": "chromium", "firefox": "firefox-esr"}

# Playwright turns off updates, telemetry and most background requests in both. With no proxy and
# no name resolution, whatever is left has nowhere to go. Chromium still asks the kernel for a route
# to a public IPv6 address, by connecting a UDP socket on which it sends nothing.
_CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
}


def launch(playwright, name, **options):
    program = shutil.which(PROGRAMS[name])
    assert program, f"Install {PROGRAMS[name]}, as .ci/steps/browser.sh does"
    if name == "chromium":
        return playwright.chromium.launch(
            executable_path=program, args=_CHROMIUM_ARGUMENTS, **options
        )
    return playwright.firefox.launch(
        channel="moz-firefox",  # A stock Firefox, driven over WebDriver BiDi.
        executable_path=program,
        firefox_user_prefs=_FIREFOX_PREFERENCES,
        # Without this, a release build ignores `services.settings.server`.
        env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        **options,
    )
