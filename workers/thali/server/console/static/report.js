// Without this, the browser's own menu prints the report.
"use strict";

{
  const button = document.getElementById("print");
  button.hidden = false;
  button.addEventListener("click", () => print());
}
