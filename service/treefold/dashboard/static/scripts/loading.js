// Show the page once its scripts have run: until then, its forms would not do what they say.
// Firefox lacks `blocking="render"`, which asks for the same.

document.documentElement.style.visibility = "hidden";
addEventListener("DOMContentLoaded", () => (document.documentElement.style.visibility = ""));
