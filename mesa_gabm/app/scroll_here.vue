<template><span class="scroll-here"></span></template>

<script>
module.exports = {
  mounted() {
    // The rows around it arrive over the next moments, and would push it away.
    for (const delay of [0, 250, 700]) setTimeout(() => this.$el.scrollIntoView({ block: "center" }), delay);
  },
};
</script>
