const notices = [...document.querySelectorAll("details.notice")];
const box = document.getElementById("search");
const plain = (text) => text.normalize("NFKC").trim().toLowerCase();

// Like ids are listed, but only the very id opens a letter: 12 must never print that of 123.
function search() {
  const wanted = box.value.trim();
  for (const notice of notices) {
    notice.hidden = !plain(notice.dataset.id).includes(plain(wanted));
    notice.open = false;
  }
  const exact = notices.filter((notice) => wanted && notice.dataset.id === wanted);
  const alike = notices.filter((notice) => !notice.hidden).length - exact.length;
  if (exact.length === 1) exact[0].open = true;
  const others = alike ? ` ${alike} with a similar id.` : "";
  document.getElementById("found").textContent = wanted ? `${exact.length} found.${others}` : "";
  document.getElementById("not-found").hidden = !wanted || exact.length > 0;
}

function reveal(hash) {
  const notice = notices.find((each) => `#${each.id}` === hash);
  if (!notice) return;
  box.value = "";
  search();
  notice.open = true;
}

if (box) {
  box.closest("[hidden]").hidden = false;
  box.addEventListener("input", search);
  // On the click too, as a link to the notice that the address already names changes nothing.
  addEventListener("click", (event) => reveal(event.target.closest("a")?.hash));
  addEventListener("hashchange", () => reveal(location.hash));
  reveal(location.hash);
  for (const button of document.querySelectorAll(".notice button")) {
    button.hidden = false;
    button.addEventListener("click", () => print());
  }
}
