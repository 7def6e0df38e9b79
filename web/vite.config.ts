import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../services/jointwatch_services/static",
    emptyOutDir: true,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1200,
    rolldownOptions: {
      // Left alone, what the first page needs comes as dozens of small files.
      output: { codeSplitting: { groups: [{ name: "start", tags: ["$initial"] }] } },
      checks: { moduleLevelDirective: false }, // libraries' "use no memo" is for a compiler that is not used here
    },
    license: { fileName: "assets/licences.md" },
  },
  server: { proxy: { "/api": "http://127.0.0.1:8000" } },
});
