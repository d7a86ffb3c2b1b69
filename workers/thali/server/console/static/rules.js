// The page of alert rules works without this.
"use strict";

{
  // A page that answered a form becomes an ordinary one, so that the history keeps no address.
  history.replaceState(null, "", location.pathname);

  // A second press would be refused as a repeat, and its page would hide the signing secret.
  const form = document.getElementById("add-rule");
  let sentAt = 0;
  form.addEventListener("submit", (event) => {
    if (Date.now() - sentAt < 15000) event.preventDefault();
    else sentAt = Date.now();
  });

  addEventListener("pagehide", () => {
    form.elements.url.value = "";
    document.getElementById("secret")?.remove();
  });
}
