import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  build: {
    target: "es2022",
    // The gateway's content policy allows no inline script, worker or picture.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
  },
  // three.js asks that its licence travel with it.
  esbuild: { legalComments: "eof" },
});
